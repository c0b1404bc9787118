"""Real PostgreSQL and Temporal servers that RepoDesk fetches and runs itself, so that it needs no Docker."""
