"""MCP servers that an operator installs, and whose tools they grant to workspaces."""
