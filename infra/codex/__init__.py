"""Codex in the sandbox, and the proxy through which alone it reaches a model."""
