"""The GitHub events after which someone's inbox may hold something new."""

from activities.github.listener import GitHubEventContext, Listener
from activities.inbox.notices import NoticeSettings
from infra.db import inboxes
from models.github.events import CheckFinished, IssueAssigned, PullChanged, Pushed, Reviewed, ReviewRequested
from models.rows import now


async def _hear(heard: GitHubEventContext) -> None:
    due_at = now() + heard.desk.configured(NoticeSettings).gathering
    await inboxes.mark_changed(heard.tx, heard.repository.workspace_id, due_at)


LISTENER = Listener(
    [ReviewRequested, Reviewed, CheckFinished, PullChanged, Pushed, IssueAssigned],
    _hear,
    inboxes.watched,
    name="inbox",
)
