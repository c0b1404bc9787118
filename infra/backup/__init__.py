"""Backups: every table of one moment in one archive, with no program of PostgreSQL's needed."""
