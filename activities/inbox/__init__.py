"""What waits for a person, on GitHub and in RepoDesk: /inbox, its tool, and private notices."""
