"""Wakeline as an MCP server."""
