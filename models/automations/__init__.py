"""Schedules and subscriptions, with their recurrence rules and time zones."""
