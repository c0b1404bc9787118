"""Everything that the bot says: the outbox, and the one sender that empties it."""
