"""GitHub for people and features: identities, events, and what the assistant reads and writes there."""
