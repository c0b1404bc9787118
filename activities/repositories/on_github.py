"""Updates a repository's mirror and its index after a push, so that the next question need not wait."""

from activities.github.listener import GitHubEventContext, Listener
from activities.repositories.access import open_without_user_check
from models.github.events import Pushed
from models.github.types import Scope


async def _refresh_mirror(heard: GitHubEventContext) -> None:
    info, mirrors = heard.repository.info, heard.desk.mirrors
    if isinstance(heard.event, Pushed) and info and heard.event.branch == info.default_branch:
        found = await open_without_user_check(heard.desk, heard.repository, scope=Scope.READ_CODE)
        # One that nobody asks about stays unfetched.
        if mirrors.mirror(found.mirror_key).known_head(found.remote):
            mirrors.refresh(found.mirror_key, found.remote)


LISTENER = Listener([Pushed], _refresh_mirror, name="repositories")
