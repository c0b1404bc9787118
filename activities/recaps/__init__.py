"""What happened in a period, on GitHub and in a chat: counted by code, and linked to its sources."""
