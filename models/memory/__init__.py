"""Memories and discussion records."""
