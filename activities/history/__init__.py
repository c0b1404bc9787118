"""Chat history: storing it, searching it, and detecting a follow-up that does not mention the bot."""
