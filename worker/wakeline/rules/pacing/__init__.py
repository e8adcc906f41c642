"""When an agent's episode may start."""
