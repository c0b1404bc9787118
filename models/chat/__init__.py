"""Runs, threads, citations and the model's context window."""
