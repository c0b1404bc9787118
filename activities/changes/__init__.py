"""Changes on GitHub, such as labels, reviews and merges: one tool, one card, and a ledger effect for each."""
