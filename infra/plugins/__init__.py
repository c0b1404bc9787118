"""Plugins: the client side of MCP. The `mcp` package is imported only when a plugin is first used."""
