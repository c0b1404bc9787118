"""Model providers, calls, prices, budgets and charges."""
