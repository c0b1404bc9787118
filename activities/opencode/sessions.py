"""The host commands that look across sessions: /sessions, the search behind /connect, and /clear."""

import asyncio
import contextlib
from pathlib import Path

from activities.desk import Desk
from activities.opencode import cards
from activities.opencode.host import Host
from activities.opencode.host_commands import HostCommandResult
from activities.opencode.overview import state_of
from infra.db import opencode
from infra.db.database import Tx
from infra.opencode.client import OpenCodeClient
from infra.opencode.folders import folder_name
from models.failures import CallFailed, Problem
from models.opencode.tables import Binding, HostCommand
from models.opencode.texts import topic_link
from models.opencode.types import OpenCodeCause, Session
from models.text.markdown import code, literal
from models.text.shorten import counted, cut_line

_LISTED_PER_SERVER = 5
_SEARCHED_PER_SERVER = 100


async def list_sessions(host: Host, errand: HostCommand) -> HostCommandResult:
    async with host.desk.db.transaction() as tx:
        bindings = await opencode.bindings_in(tx, errand.workspace_id, errand.chat_id)
        reports = {report.name: report for report in await opencode.hosts(tx)}
        attached = {binding.session_id for binding in await opencode.bindings_on(tx, host.name)}
    topics = [
        f"- {topic_link(each.name, each.address)}: {state_of(each, reports.get(each.host))}, "
        + code(each.folder or "…")
        for each in bindings
    ]
    found = [
        f"- {literal(Path(session.folder).name)}: {literal(cut_line(session.title, 60))}, "
        + code(f"/connect {session.id}")
        for session, _ in await _discovered(host, _LISTED_PER_SERVER)
        if session.id not in attached
    ]
    blocks = (
        ["**Topics**", "\n".join(topics)]
        if topics
        else ["No topic has a session yet. `/new NAME` makes one."]
    )
    if found:
        blocks += ["**Discovered on this machine**", "\n".join(found)]
    else:
        blocks.append(
            "No other session was discovered. One in a terminal needs a port: `opencode --port 4096`."
        )
    return HostCommandResult("\n\n".join(blocks))


async def find_session(host: Host, wanted: str) -> tuple[Session, int | None]:
    """By id or its start, by folder or by title, with the port of a server that was started by hand."""
    candidates, name = await _discovered(host, _SEARCHED_PER_SERVER), wanted.rstrip("/").casefold()
    by_id = [each for each in candidates if wanted.startswith("ses_") and each[0].id.startswith(wanted)]
    by_folder = [
        each
        for each in candidates
        if name in (Path(each[0].folder).name.casefold(), each[0].folder.casefold())
    ]
    by_title = [each for each in candidates if name == each[0].title.casefold()]
    if len(by_id) > 1 or len({session.folder for session, _ in by_id or by_folder or by_title}) > 1:
        raise Problem("Several sessions go by that. /sessions shows the whole id of each.")
    if matches := by_id or by_folder or by_title:
        return matches[0]
    if folder_name(wanted) and (folder := host.folders.base / folder_name(wanted)).is_dir():
        async with host.pool.use(host.folders.checked(folder)) as instance:
            latest = await instance.client.sessions(1)
            return latest[0] if latest else await instance.client.create_session(folder.name), None
    raise Problem(f"I found no session called “{cut_line(wanted)}”. /sessions lists them.")


async def _discovered(host: Host, limit: int) -> list[tuple[Session, int]]:
    """Newest first."""

    async def ask(client: OpenCodeClient) -> list[tuple[Session, int]]:
        with contextlib.suppress(CallFailed):
            return [(session, client.port) for session in await client.sessions(limit)]
        return []

    answers = await asyncio.gather(*map(ask, await host.discover()))
    found = {
        each[0].id: each for answer in answers for each in answer if host.folders.allows(Path(each[0].folder))
    }
    return sorted(found.values(), key=lambda each: each[0].updated_at, reverse=True)


async def clear(host: Host, errand: HostCommand) -> HostCommandResult:
    async with host.desk.db.transaction() as tx:
        bindings = await opencode.bindings_in(tx, errand.workspace_id, errand.chat_id)
    stale = [(binding, why) for binding in bindings if (why := await _why_stale(host, binding))]
    if not stale:
        return HostCommandResult("Nothing is stale.")

    async def change(tx: Tx) -> None:
        for binding, _ in stale:
            if current := await tx.lock(Binding, binding.id):
                await cards.unbind(host.desk, tx, current)

    lines = "\n".join(f"- {literal(binding.name)}: {why}" for binding, why in stale)
    return HostCommandResult(
        f"Removed {counted(len(stale), 'stale mapping')}. No topic was deleted.\n\n{lines}", change=change
    )


async def _why_stale(host: Host, binding: Binding) -> str | None:
    if await topic_is_gone(host.desk, binding):
        return "its topic was deleted"
    async with host.desk.db.transaction() as tx:
        if binding.host != host.name or binding.folder is None or await opencode.open_turns(tx, binding.id):
            return None
    if not binding.port and not Path(binding.folder).is_dir():
        return "its folder is gone"
    client = await host.relocate(binding) if binding.port else host.running_client(binding)
    if client is None:
        return "its server is gone" if binding.port else None
    try:
        if binding.session_id:
            await client.session(binding.session_id)
    except CallFailed as failure:
        return "its session was deleted" if failure.cause == OpenCodeCause.NOT_FOUND else None
    return None


async def topic_is_gone(desk: Desk, binding: Binding) -> bool:
    """Telegram does not announce a deleted topic, so it has to be asked."""
    return await desk.telegram.topic_is_deleted(binding.address)
