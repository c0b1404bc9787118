"""What operators see of the work in their workspaces, and how they step in."""
