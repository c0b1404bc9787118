"""Makes a database safe to run after a backup is restored. `cli/backups.py` does the restore itself."""
