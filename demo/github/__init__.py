"""A local GitHub: the REST API, git over HTTP, webhooks and a few pages, as strict as the real one."""

from demo.github.merging import Protection
from demo.github.repository import Repository
from demo.github.server import GitHubStandIn, primary_rate_limit, secondary_rate_limit

__all__ = ["GitHubStandIn", "Protection", "Repository", "primary_rate_limit", "secondary_rate_limit"]
