"""Which of GitHub's events a chat can subscribe to, each as one line."""

from activities.automations.subscriptions import tell_subscribers
from activities.github.listener import GitHubEventContext, Listener
from activities.recaps.report import check_link, issue_link, release_link
from infra.db import automations
from models.automations.tables import Topic
from models.github.events import CheckFinished, IssueOpened, ReleasePublished, ReviewRequested
from models.text.markdown import code


async def _hear(heard: GitHubEventContext) -> None:
    if news := _news(heard):
        await tell_subscribers(heard.desk, heard.tx, heard.repository.id, *news, at=heard.event.at)


def _news(heard: GitHubEventContext) -> tuple[Topic, str] | None:
    info = heard.repository.info
    match heard.event:
        case CheckFinished(check=check, branch=branch) if info and branch == info.default_branch:
            line = f"Check failed on {code(info.default_branch)}: {check_link(check, info)}"
            return (Topic.FAILED_CHECKS, line) if check.has_failed else None
        case ReviewRequested(pull=pull, reviewer=reviewer):
            return Topic.REVIEW_REQUESTS, f"Review requested from {code(reviewer)}: {issue_link(pull)}"
        case ReleasePublished(release=release):
            return Topic.RELEASES, f"Released: {release_link(release)}"
        case IssueOpened(issue=issue):
            return Topic.NEW_ISSUES, f"New issue: {issue_link(issue)}"
    return None


LISTENER = Listener(
    [CheckFinished, ReviewRequested, ReleasePublished, IssueOpened],
    _hear,
    automations.watched,
    name="automations",
)
