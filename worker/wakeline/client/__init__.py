"""The one API under every face: `agent` for agents, `oversight` and `dead_letters` for operators."""
