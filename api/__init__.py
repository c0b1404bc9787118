"""The ways in. Each one parses, authorizes and calls down."""
