"""Runs Codex in the sandbox, with a proxy as its only way to reach a model."""
