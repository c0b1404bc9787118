"""Coding tasks, their patches and their policies."""
