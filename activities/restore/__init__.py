"""What makes a restored database safe to run."""
