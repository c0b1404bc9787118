"""What was said in a chat: keeping it, searching it, and noticing a reply that names nobody."""
