"""/repos, the model's list of repositories, and mirrors that are ready before the first question."""

from activities.desk import Desk
from activities.exchange import Said
from activities.feature import Chore, Command, Feature
from activities.repositories.causes import explain
from activities.repositories.reach import list_repositories, listed_for_run, reach
from infra.db import github_accounts, repositories
from infra.db.database import Tx
from infra.logs import log
from models.failures import Problem
from models.github import Scope
from models.markdown import code
from models.runs import Run


async def _repos(said: Said) -> None:
    listed = await list_repositories(said.tx, said.actor)
    lines = [f"- {code(r.full_name)}" + (f", but {explain(r.trouble)}" if r.trouble else "") for r in listed]
    hint = await _how_to_add(said, has_some=bool(listed))
    heading = "I can read:" if listed else "No repository is connected."
    await said.reply("\n".join([heading, *lines, "", hint]).strip())


async def _how_to_add(said: Said, *, has_some: bool) -> str:
    tx = said.tx
    if not (said.address.is_private or await repositories.in_chat(tx, said.actor)):
        return "An admin can attach one to this group with `/github attach OWNER/NAME`."
    if await github_accounts.app(tx) is None:
        return (
            ""
            if has_some
            else "Set `GITHUB_TOKEN` and `GITHUB_REPOS`, then restart; or create the GitHub App."
        )
    if await github_accounts.identity_of(tx, said.sender.id) is None:
        return "To reach those that GitHub lets you see, send me /github connect in a private chat."
    return "If one is missing, send me /github sync in a private chat."


async def _briefing(desk: Desk, tx: Tx, run: Run) -> str:
    if names := [f"- {repository.full_name}" for repository in await listed_for_run(tx, run)]:
        return "\n".join(["Connected repositories:", *names])
    return "No repository is connected. The /repos command tells the person how to change that."


async def _keep_fresh(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        connected = await repositories.from_settings(tx)
    for repository in connected:
        try:
            found = await reach(desk, repository, scope=Scope.READ_CODE, refresh=True)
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
