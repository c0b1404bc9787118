"""Chores, reviews and merges on GitHub: one tool, one card, and one ledger effect for each change."""
