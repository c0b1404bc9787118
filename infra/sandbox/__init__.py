"""Where repository code runs: no network, no credentials, nothing of RepoDesk's, and within limits."""
