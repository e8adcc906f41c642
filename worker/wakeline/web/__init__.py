"""The HTTP server: the agents' API, MCP, A2A, metrics and the operator's console."""
