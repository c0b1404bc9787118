"""The deployment's Telegram bot, from the environment or entered by an operator."""
