"""What a team tells the assistant to do. Only an approved version has any effect."""
