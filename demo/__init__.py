"""Local stand-ins for Telegram, GitHub and a model, as strict as the real services."""
