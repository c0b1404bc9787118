"""A push brings the mirror, and the index built on it, up to date before the next question."""

from activities.github.listener import Heard, Listener
from activities.repositories.reach import reach
from models.github import Scope
from models.github_events import Pushed


async def _refresh_mirror(heard: Heard) -> None:
    info, mirrors = heard.repository.info, heard.desk.mirrors
    if isinstance(heard.event, Pushed) and info and heard.event.branch == info.default_branch:
        found = await reach(heard.desk, heard.repository, scope=Scope.READ_CODE)
        # One that nobody asks about stays unfetched.
        if mirrors.mirror(found.mirror_key).known_head(found.remote):
            mirrors.refresh(found.mirror_key, found.remote)


LISTENER = Listener([Pushed], _refresh_mirror, name="repositories")
