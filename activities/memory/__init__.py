"""What outlasts a conversation: facts, decisions and to-dos, each tied to the messages that it came from."""
