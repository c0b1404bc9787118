"""Operator accounts and their credentials."""
