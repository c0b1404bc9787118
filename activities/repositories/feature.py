"""/repos, the model's list of repositories, and mirrors that are ready before the first question."""

from activities.desk import Desk
from activities.exchange import Said
from activities.feature import Chore, Command, Feature
from activities.repositories.reach import list_repositories, reach
from infra.db import repositories
from infra.db.database import Tx
from infra.logs import log
from models.failures import Problem
from models.markdown import code
from models.runs import Run


async def _repos(said: Said) -> None:
    connected = await list_repositories(said.tx, said.actor)
    if not connected:
        await said.reply("No repository is connected. Set `GITHUB_TOKEN` and `GITHUB_REPOS`, then restart.")
        return
    await said.reply(
        "I can read:\n" + "\n".join(f"- {code(repository.full_name)}" for repository in connected)
    )


async def _briefing(desk: Desk, tx: Tx, run: Run) -> str:
    names = [f"- {repository.full_name}" for repository in await list_repositories(tx, run.actor)]
    return "\n".join(["Connected repositories:", *names]) if names else "No repository is connected."


async def _keep_fresh(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        connected = await repositories.from_settings(tx)
    for repository in connected:
        try:
            found = await reach(desk, repository, refresh=True)
        except Problem as problem:
            log.warning("repository_unreachable", problem=str(problem))
        else:
            desk.mirrors.refresh(found.mirror_key, found.remote)


FEATURE = Feature(
    order=30,
    commands=[Command("repos", "The repositories that I can read", _repos)],
    briefing=_briefing,
    chores=[Chore(_keep_fresh, every=900)],
)
