"""Episodes: take the lease, run the agent's trigger on a digest, and report how it went. Start at `episode`."""
