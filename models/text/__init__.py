"""Pure text functions: Markdown, shortening, search terms and patterns."""
