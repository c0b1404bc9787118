"""Calls to a model, on behalf of any feature."""
