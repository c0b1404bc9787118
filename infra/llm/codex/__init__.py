"""Adapts the Responses calls that Codex makes to any model and any of the three APIs."""
