"""Workspaces, their members and their groups."""
