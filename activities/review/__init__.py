"""Pull request reviews that are few, exact and never repeated."""
