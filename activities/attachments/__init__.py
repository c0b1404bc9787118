"""What people send besides text: photos, files and voice."""
