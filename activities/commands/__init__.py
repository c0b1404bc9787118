"""The commands that speak for every feature at once."""
