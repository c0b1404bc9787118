"""The key that encrypts stored secrets."""
