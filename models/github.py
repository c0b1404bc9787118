"""GitHub's repositories, accounts and refusals, in RepoDesk's own terms."""

from enum import StrEnum

from models.frozen import Frozen

BODY_LIMIT = 65_536
TITLE_LIMIT = 256


class GitHubCause(StrEnum):
    UNREACHABLE = "github_unreachable"
    RATE_LIMIT = "github_rate_limit"
    BAD_TOKEN = "github_bad_token"
    FORBIDDEN = "github_forbidden"
    NOT_FOUND = "github_not_found"
    MOVED = "github_moved"
    GONE = "github_gone"
    INVALID = "github_invalid"
    NO_REPLY = "github_no_reply"


class RepositoryInfo(Frozen):
    id: int
    full_name: str
    default_branch: str
    clone_url: str
    html_url: str
    private: bool


class Published(Frozen):
    """Something RepoDesk wrote. `number` is an issue's or pull request's number, or else GitHub's id."""

    number: int
    url: str


class Account(Frozen):
    id: int
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


class Permission(StrEnum):
    """What a person may do in a repository. GitHub reports triage as read, and maintain as write."""

    NONE = "none"
    READ = "read"
    WRITE = "write"
    ADMIN = "admin"

    def allows(self, needed: "Permission") -> bool:
        order = list(Permission)
        return order.index(self) >= order.index(needed)
