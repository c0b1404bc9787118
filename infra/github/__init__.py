"""GitHub's REST API: `client` sends, and each other file holds the calls for one kind of resource."""

from infra.github.client import GitHub, GitHubSession

__all__ = ["GitHub", "GitHubSession"]
