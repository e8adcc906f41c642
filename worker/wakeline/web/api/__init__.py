"""The HTTP API for agents and monitors."""
