"""Pull request reviews: when one starts, what it finds, and how it is published on GitHub."""
