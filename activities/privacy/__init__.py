"""Retention, and erasing a person or a workspace."""
