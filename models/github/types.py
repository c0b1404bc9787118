"""GitHub's repositories, accounts and refusals, in RepoDesk's own terms."""

import re
from enum import Enum, StrEnum
from uuid import UUID

from models.frozen import Frozen

BODY_LIMIT = 65_536
TITLE_LIMIT = 256

_MARKED = re.compile(r"^<!-- repodesk[: ]", re.MULTILINE)


def marker(name: UUID | str) -> str:
    """The hidden comment that goes on a line of its own in each write, so that the write can be found."""
    return f"<!-- repodesk:{name.hex if isinstance(name, UUID) else name} -->"


def is_marked(body: str) -> bool:
    """A marker in a quotation does not count. Anyone can copy one, so this proves no authorship."""
    return _MARKED.search(body) is not None


class GitHubCause(StrEnum):
    UNREACHABLE = "github_unreachable"
    RATE_LIMIT = "github_rate_limit"
    BAD_TOKEN = "github_bad_token"
    FORBIDDEN = "github_forbidden"
    SSO_REQUIRED = "github_sso_required"
    NOT_FOUND = "github_not_found"
    MOVED = "github_moved"
    GONE = "github_gone"
    INVALID = "github_invalid"
    NO_REPLY = "github_no_reply"
    TOO_LARGE = "github_too_large"
    NO_TOKEN = "github_no_token"
    NOT_INSTALLED = "github_not_installed"
    TRANSFERRED = "github_transferred"
    DISCONNECTED = "github_disconnected"
    DEVICE_FLOW_OFF = "github_device_flow_off"
    SIGN_IN_DENIED = "github_sign_in_denied"
    SIGN_IN_EXPIRED = "github_sign_in_expired"


class RepositoryInfo(Frozen):
    id: int
    full_name: str
    default_branch: str
    clone_url: str
    html_url: str
    private: bool

    @property
    def owner(self) -> str:
        return self.full_name.partition("/")[0].lower()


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


class Scope(Enum):
    """What a token is for. An installation token gets these permissions on one repository, and no others."""

    METADATA = "metadata:read"
    READ_CODE = "contents:read"
    READ = "contents:read issues:read pull_requests:read checks:read"
    WRITE_ISSUES = "issues:write"
    COMMENT = "issues:write pull_requests:write"
    WRITE_PULLS = "contents:read pull_requests:write"
    RERUN = "actions:write"
    MERGE = "contents:write pull_requests:write"
    PUSH = "contents:write"
    PUSH_WORKFLOWS = "contents:write workflows:write"

    @property
    def permissions(self) -> dict[str, str]:
        return dict(pair.split(":") for pair in self.value.split())

    @property
    def optional_permissions(self) -> dict[str, str]:
        """Permissions to add if the installation has accepted them. An earlier release's App has not."""
        return {"actions": "read", "statuses": "read"} if self is Scope.READ else {}


_REPOSITORY = re.compile(
    r"""
    (?:(?P<host>[a-z+]+://[^/]+/ | [\w.-]+@[\w.-]+: | [\w-]+(?:\.[\w-]+)+/))?
    (?P<name>[\w-]+/(?!\.\.?(?:/|$))[\w.-]+?)
    (?:\.git)?
    (?(host)(?:[/?\#].*)?|/?)
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def repository_name(text: str) -> str:
    """`owner/name`, from itself or from a web, clone or SSH address."""
    if match := _REPOSITORY.fullmatch(text.strip()):
        return match["name"]
    raise ValueError("expected owner/name")
