"""The one API under every face: `agent.Client` for agents, and `operator.Operator` for whoever runs the swarm."""
