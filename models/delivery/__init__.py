"""The outbox's tables and Telegram's pacing rules."""
