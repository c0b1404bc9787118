"""What the assistant reads from GitHub and, once approved, writes to it."""
