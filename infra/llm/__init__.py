"""OpenAI-compatible model providers."""
