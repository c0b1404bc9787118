"""Schedules and subscriptions: proposed in plain words, approved once, and each time run exactly once."""
