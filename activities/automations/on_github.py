"""Which of GitHub's events a chat can subscribe to, each as one line."""

from functools import partial

from activities.automations.subscriptions import has_subscribers, tell_subscribers
from activities.ci.targets import open_pull_at
from activities.github.listener import GitHubEventContext, Listener
from activities.recaps.report import check_link, issue_link, release_link
from activities.repositories.access import open_without_user_check
from infra.db import automations
from models.automations.tables import Topic
from models.github.events import CheckFinished, IssueOpened, ReleasePublished, ReviewRequested
from models.text.markdown import code


async def _hear(heard: GitHubEventContext) -> None:
    event, tell = heard.event, partial(tell_subscribers, heard.desk, heard.tx, heard.repository.id)
    if isinstance(event, CheckFinished):
        if event.check.has_failed and (news := await _failure(heard, event)):
            await tell(*news, at=event.at, failed_commit=event.check.head_sha)
    elif news := _news(heard):
        await tell(*news, at=event.at)


async def _failure(heard: GitHubEventContext, event: CheckFinished) -> tuple[Topic, str] | None:
    repository, info = heard.repository, heard.repository.info
    if info and event.branch == info.default_branch:
        return (
            Topic.FAILED_CHECKS,
            f"Check failed on {code(info.default_branch)}: {check_link(event.check, info)}",
        )
    if info and await has_subscribers(heard.tx, repository.id, Topic.FAILED_PULL_CHECKS):
        access = await open_without_user_check(heard.desk, repository)
        if pull := await open_pull_at(access, event.check.head_sha):
            return (
                Topic.FAILED_PULL_CHECKS,
                f"Check failed on {issue_link(pull)}: {check_link(event.check, info)}",
            )
    return None


def _news(heard: GitHubEventContext) -> tuple[Topic, str] | None:
    match heard.event:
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
