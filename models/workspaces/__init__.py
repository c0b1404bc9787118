"""Workspaces, their members, groups and invitations."""
