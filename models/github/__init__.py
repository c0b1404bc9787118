"""GitHub's resources, events and credentials."""
