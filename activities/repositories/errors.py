"""GitHub's refusals in plain words."""

from models.failures import CallFailed, NotSent, Problem, Refused
from models.github.types import GitHubCause

_WHY: dict[str, str] = {
    GitHubCause.BAD_TOKEN: "GitHub does not accept the token, which is mistyped, expired or revoked",
    GitHubCause.FORBIDDEN: "the GitHub token lacks the permission",
    GitHubCause.SSO_REQUIRED: "the token has to be authorized for the organization's single sign-on",
    GitHubCause.NOT_FOUND: "GitHub has no such thing, or the token cannot see it",
    GitHubCause.MOVED: "it has moved on GitHub",
    GitHubCause.GONE: "it is turned off in that repository, or was deleted",
    GitHubCause.INVALID: "GitHub refused the content",
    GitHubCause.TOO_LARGE: "GitHub's reply is larger than the limit of 32 MiB",
    GitHubCause.RATE_LIMIT: "GitHub's rate limit is used up",
    GitHubCause.NO_TOKEN: "no GitHub token or App is set up for it",
    GitHubCause.NOT_INSTALLED: "the GitHub App is no longer installed on it, or is suspended",
    GitHubCause.TRANSFERRED: "it was transferred to another owner, so an admin has to run /github sync",
    GitHubCause.DISCONNECTED: "the repository is no longer connected here",
    GitHubCause.DEVICE_FLOW_OFF: "the operator has to tick “Enable Device Flow” in the GitHub App's settings",
    GitHubCause.SIGN_IN_DENIED: "the request was declined on GitHub",
    GitHubCause.SIGN_IN_EXPIRED: "the code has expired",
}


class Unavailable(Problem):
    """GitHub could not be asked just now. Nothing was refused, so it is worth trying again."""

    def __init__(self, text: str, retry_after: float | None) -> None:
        super().__init__(text)
        self.retry_after = retry_after


class RefusedByGitHub(Problem):
    def __init__(self, text: str, cause: str) -> None:
        super().__init__(text)
        self.cause = cause


def explain(cause: str) -> str:
    """Why a call to GitHub failed, as the end of a sentence."""
    return _WHY.get(cause, "GitHub does not answer")


def problem_of(failure: CallFailed, what_failed: str) -> Problem:
    text = f"{what_failed}: {explain(failure.cause)}."
    if isinstance(failure, Refused):
        return RefusedByGitHub(text, failure.cause)
    return Unavailable(text, failure.retry_after if isinstance(failure, NotSent) else None)
