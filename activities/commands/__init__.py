"""The commands that cover all features: /start, /help and /status."""
