"""The permissions that a token or an installation of the App lacks, and what each is needed for."""

from collections.abc import Mapping

from infra.github.client import GitHubSession
from infra.github.repositories import get_repository, repository_path, segment
from models.failures import Refused
from models.github.types import GitHubCause, RepositoryInfo
from models.github.views import MissingPermission

# By area and level: the name on GitHub's settings page, and what it is for.
_PURPOSES = {
    ("contents", "read"): ("Contents", "questions about code"),
    ("contents", "write"): ("Contents", "coding tasks, updating a branch and merging"),
    ("issues", "read"): ("Issues", "reading issues"),
    ("issues", "write"): ("Issues", "opening, labelling and closing issues"),
    ("pull_requests", "read"): ("Pull requests", "reading pull requests"),
    ("pull_requests", "write"): ("Pull requests", "reviews, coding tasks and changes to pull requests"),
    ("checks", "read"): ("Checks", "the state of checks"),
    ("actions", "read"): ("Actions", "CI jobs and their logs"),
    ("actions", "write"): ("Actions", "re-running failed jobs"),
    ("statuses", "read"): ("Commit statuses", "the results of Jenkins and other outside CI"),
    ("workflows", "write"): ("Workflows", "a coding task that changes a workflow file"),
}


def missing_from_app(granted: Mapping[str, str]) -> list[MissingPermission]:
    return [_missing(area, level) for area, level in _PURPOSES if granted.get(area) not in (level, "write")]


async def missing_from_token(session: GitHubSession, info: RepositoryInfo) -> list[MissingPermission]:
    """The read permissions that the token lacks, found by trying, since GitHub does not list them."""
    probes = {
        "contents": "commits",
        "issues": "issues",
        "pull_requests": "pulls",
        "actions": "actions/runs",
        "statuses": f"commits/{segment(info.default_branch)}/status",
    }
    root = repository_path((await get_repository(session, info.full_name)).full_name)  # raises if it is lost
    return [
        _missing(area, "read")
        for area, path in probes.items()
        if await _is_forbidden(session, f"{root}/{path}")
    ]


def _missing(area: str, level: str) -> MissingPermission:
    name, purpose = _PURPOSES[area, level]
    return MissingPermission(area=area, name=name, level=level, needed_for=purpose)


async def _is_forbidden(session: GitHubSession, path: str) -> bool:
    """Whether GitHub forbids this read. Other refusals mean an empty repository or a disabled feature."""
    try:
        await session.get(path, object, {"per_page": 1})
    except Refused as refusal:
        return refusal.cause == GitHubCause.FORBIDDEN
    return False
