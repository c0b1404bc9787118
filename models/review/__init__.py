"""Pull request reviews, their findings and their policies."""
