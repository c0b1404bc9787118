"""Memory: facts, decisions and to-dos that outlast a conversation, each tied to its source messages."""
