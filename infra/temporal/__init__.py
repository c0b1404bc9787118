"""Temporal: the client, the workers, and the jobs that make sure workflows run."""
