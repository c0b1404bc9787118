"""Coding tasks: from a request in a chat to a checked pull request, and on until it merges."""
