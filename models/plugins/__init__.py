"""MCP plugins and their grants."""
