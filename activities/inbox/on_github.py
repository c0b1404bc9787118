"""The GitHub events after which someone's inbox may hold something new."""

from activities.github.listener import GitHubEventContext, Listener
from activities.inbox.due import NoticeSettings
from infra.db import inboxes
from models.github.events import CheckFinished, IssueAssigned, PullChanged, Pushed, Reviewed, ReviewRequested
from models.rows import now


async def _hear(heard: GitHubEventContext) -> None:
    event, info = heard.event, heard.repository.info
    if isinstance(event, CheckFinished) and not event.check.has_failed:
        return
    if isinstance(event, Pushed) and info and event.branch != info.default_branch:
        return
    await inboxes.mark_changed(
        heard.tx, heard.repository, now() + heard.desk.configured(NoticeSettings).gathering
    )


LISTENER = Listener(
    [ReviewRequested, Reviewed, CheckFinished, PullChanged, Pushed, IssueAssigned],
    _hear,
    inboxes.watched,
    name="inbox",
)
