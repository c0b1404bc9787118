"""OpenCode from Telegram: each topic is a session on one of the team's machines."""
