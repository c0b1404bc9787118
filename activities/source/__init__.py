"""Reading a repository at the commit that a run pinned."""
