"""What operators see of work: runs, effects, the audit log and the overview."""
