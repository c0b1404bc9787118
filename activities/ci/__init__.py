"""Why CI failed: the `read_ci` tool, and the excerpt and buttons under a post about a failed check."""
