"""Telegram's updates, the bot's settings and rendered message parts."""
