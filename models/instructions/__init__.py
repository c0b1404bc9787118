"""Instructions and skills."""
