"""Stored logs and the events that may be logged."""
