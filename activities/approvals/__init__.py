"""Approvals: a card with buttons, and an action that runs once after a person approves it."""
