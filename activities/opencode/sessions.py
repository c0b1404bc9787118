"""The host commands that look across sessions: /sessions, the search behind /connect, and /clear."""

import asyncio
import contextlib
from pathlib import Path

from activities.desk import Desk
from activities.opencode import cards
from activities.opencode.host import Host
from activities.opencode.host_commands import HostCommandResult
from activities.opencode.menus import PROJECTS, resume_item
from activities.opencode.overview import state_of
from infra.db import opencode
from infra.db.database import Tx
from infra.opencode.client import OpenCodeClient
from models.failures import CallFailed, Problem
from models.opencode.tables import Binding, HostCommand
from models.opencode.texts import topic_link
from models.opencode.types import OpenCodeCause, Session
from models.text.markdown import code, literal
from models.text.shorten import counted, cut_line

_LISTED_PER_SERVER = 5
_SEARCHED_PER_SERVER = 100
_LISTED_DETACHED = 8
_BUTTONS = 40
_FOLDER_GONE, _SESSION_GONE = "its folder is gone", "its session was deleted"


async def list_sessions(host: Host, errand: HostCommand) -> HostCommandResult:
    async with host.desk.db.transaction() as tx:
        bindings = await opencode.bindings_in(tx, errand.workspace_id, errand.chat_id)
        reports = {report.name: report for report in await opencode.hosts(tx)}
        attached = {binding.session_id for binding in await opencode.bindings_on(tx, host.name)}
        detached = await opencode.detached_in(tx, errand.workspace_id, errand.chat_id, host.name)
    topics = [
        f"- {topic_link(each.name, each.address)}: {state_of(each, reports.get(each.host))}, "
        + code(each.folder or "…")
        for each in bindings
    ]
    discovered = [each for each, _ in await _discovered(host, _LISTED_PER_SERVER) if each.id not in attached]
    listed = attached | {session.id for session in discovered}
    kept = [each for each in detached if each.session_id not in listed][:_LISTED_DETACHED]
    sections = {
        "Discovered on this machine": [(each.id, each.folder, each.title) for each in discovered],
        "Kept, without a topic": [(each.session_id, each.folder, each.last_prompt) for each in kept],
    }
    blocks = (
        ["**Topics**", "\n".join(topics)]
        if topics
        else ["No topic has a session yet. `/new NAME` makes one."]
    )
    menu = []
    for heading, entries in sections.items():
        lines = []
        for session_id, folder, title in entries:
            label = f"{Path(folder).name}: {cut_line(title, 60) or 'no messages from here'}"
            lines.append(f"- {literal(label)}, {code(f'/connect {session_id}')}")
            menu.append(resume_item(label, session_id, folder))
        blocks += [f"**{heading}**", "\n".join(lines)] if lines else []
    if not discovered:
        blocks.append(
            "No other session was discovered. One in a terminal needs a port: `opencode --port 4096`."
        )
    return HostCommandResult("\n\n".join(blocks), menu=(*menu[:_BUTTONS], PROJECTS))


async def find_session(host: Host, wanted: str) -> tuple[Session, int | None]:
    """Finds a session by id, id prefix, title or folder. The port is that of a server started by hand."""
    candidates: list[tuple[Session, int | None]] = [*await _discovered(host, _SEARCHED_PER_SERVER)]
    for instance in host.pool.running:
        with contextlib.suppress(CallFailed):
            candidates += [(each, None) for each in await instance.client.sessions(_SEARCHED_PER_SERVER)]
    name, is_id = wanted.rstrip("/").casefold(), wanted.startswith("ses_")
    matches = {
        session.id: (session, port)
        for session, port in reversed(candidates)
        if (is_id and session.id.startswith(wanted))
        or name in (session.title.casefold(), Path(session.folder).name.casefold())
    }
    async with host.desk.db.transaction() as tx:
        detached = await opencode.detached_by_id(tx, host.name, wanted) if is_id else []
    if len({*matches, *(each.session_id for each in detached)}) > 1:
        raise Problem("Several sessions go by that. /sessions lists them, each with its id.")
    if matches:
        return next(iter(matches.values()))
    if detached:
        async with host.instance(host.folders.checked(Path(detached[0].folder))) as instance:
            return await instance.client.session(detached[0].session_id), None
    raise Problem(f"I found no session called “{cut_line(wanted)}”. /sessions and /projects list them.")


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
        for binding, why in stale:
            if current := await tx.lock(Binding, binding.id):
                if why in (_FOLDER_GONE, _SESSION_GONE):
                    current.session_id = None  # so that it is not listed as kept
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
        return _FOLDER_GONE
    client = await host.relocate(binding) if binding.port else host.running_client(binding)
    if client is None:
        return "its server is gone" if binding.port else None
    try:
        if binding.session_id:
            await client.session(binding.session_id)
    except CallFailed as failure:
        return _SESSION_GONE if failure.cause == OpenCodeCause.NOT_FOUND else None
    return None


async def topic_is_gone(desk: Desk, binding: Binding) -> bool:
    """Asks Telegram whether the topic was deleted, which it does not announce."""
    return await desk.telegram.topic_is_deleted(binding.address)
