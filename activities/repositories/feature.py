"""/repos, the model's list of repositories, and mirrors that are ready before the first question."""

import asyncio
import contextlib

from activities.desk import Desk
from activities.feature import Command, Feature, PeriodicTask
from activities.repositories.access import list_repositories, listed_for_run, open_without_user_check
from activities.repositories.errors import explain
from activities.repositories.sync import sync_with_github
from activities.update_context import MessageContext
from infra.db import github_accounts, repositories
from infra.db.database import Tx
from infra.logs import log
from models.chat.runs import Run
from models.failures import CallFailed, Problem
from models.github.types import Scope
from models.repositories import Repository
from models.text.markdown import code
from models.text.shorten import paragraphs

_AT_ONCE = 4


async def _repos(said: MessageContext) -> None:
    listed = await list_repositories(said.tx, said.actor)
    places = asyncio.Semaphore(_AT_ONCE)

    async def trouble_of(repository: Repository) -> str | None:
        """Why the repository is unreachable, if it is. A shared token expires silently, so it is tested."""
        if repository.installation_id:
            return repository.trouble
        try:
            async with places:
                return (await sync_with_github(said.desk, repository)).trouble
        except CallFailed as failure:
            return failure.cause

    found = list(zip(listed, await asyncio.gather(*map(trouble_of, listed)), strict=True))
    readable = [f"- {code(each.full_name)}" for each, trouble in found if not trouble]
    troubled = [f"- {code(each.full_name)}: {explain(trouble)}" for each, trouble in found if trouble]
    await said.reply(
        paragraphs(
            "" if listed else "No repository is connected.",
            "\n".join(["I can read:", *readable]) if readable else "",
            "\n".join(["I cannot read:", *troubled]) if troubled else "",
            await _how_to_add(said, has_some=bool(listed)),
        )
    )


async def _how_to_add(said: MessageContext, *, has_some: bool) -> str:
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
            found = await open_without_user_check(desk, repository, scope=Scope.READ_CODE, refresh=True)
        except Problem as problem:
            log.warning("repository_unreachable", problem=str(problem))
        else:
            desk.mirrors.refresh(found.mirror_key, found.remote)


async def _check_tokens(desk: Desk) -> None:
    """So that a revoked token becomes a condition, even if nothing polls its repositories."""
    async with desk.db.transaction() as tx:
        connected = await repositories.on_workspace_tokens(tx)
    for repository in connected:
        with contextlib.suppress(CallFailed):
            await sync_with_github(desk, repository)


FEATURE = Feature(
    order=30,
    commands=[Command("repos", "The repositories that I can read", _repos, slow=True)],
    briefing=_briefing,
    chores=[PeriodicTask(_keep_fresh, every=900), PeriodicTask(_check_tokens, every=900)],
)
