"""The menus of /projects, /worktree and a project's /sessions."""

import asyncio
import contextlib
from dataclasses import dataclass
from pathlib import Path

from activities.opencode.host import Host
from activities.opencode.host_commands import HostCommandResult
from activities.opencode.menus import resume_item, sessions_item
from infra.db import opencode
from infra.opencode.client import OpenCodeClient
from infra.opencode.folders import folder_name, unquoted
from infra.opencode.worktrees import worktrees_of
from models.failures import CallFailed, Problem
from models.opencode.tables import Binding, HostCommand, HostCommandKind, MenuItem
from models.opencode.texts import duration, topic_link
from models.opencode.types import Exchange, Session
from models.rows import now
from models.text.markdown import code, literal
from models.text.shorten import cut_line

_PROJECT_BUTTONS = 20
_PAGE = 8


@dataclass(frozen=True)
class SessionPage:
    folder: str
    skipped: int
    sessions: list[tuple[Session, Exchange | None]]
    has_more: bool


async def known_projects(host: Host, command: HostCommand) -> list[Path]:
    """The project folders of this chat's topics, past and present, of running servers and of OpenCode."""
    async with host.desk.db.transaction() as tx:
        bindings = await opencode.bindings_in(tx, command.workspace_id, command.chat_id)
        detached = await opencode.detached_in(tx, command.workspace_id, command.chat_id, host.name)
    clients = [*(instance.client for instance in host.pool.running), *await host.discover()]
    folders = [each.folder for each in bindings if each.host == host.name and each.folder]
    folders += [each.folder for each in detached] + [client.folder for client in clients]
    with contextlib.suppress(CallFailed):
        folders += await clients[0].project_folders() if clients else []
    made = [path.resolve() for path in host.folders.base.glob("[!.]*")]
    found = {*map(Path, folders), *made}
    usable = [path for path in found if host.folders.allows(path) and path.is_dir()]
    return sorted(usable, key=lambda path: (path.name.casefold(), path))


async def projects_called(host: Host, command: HostCommand, typed: str) -> list[Path]:
    name = unquoted(typed).rstrip("/")
    if name.startswith(("/", "~")):
        return [host.folders.for_link(name)]
    async with host.desk.db.transaction() as tx:
        bindings = await opencode.bindings_in(tx, command.workspace_id, command.chat_id)
    by_topic = {each.folder for each in bindings if each.name.casefold() == name.casefold()}
    return [
        path
        for path in await known_projects(host, command)
        if path.name.casefold() in (name.casefold(), folder_name(name)) or str(path) in by_topic
    ]


async def list_projects(host: Host, command: HostCommand) -> HostCommandResult:
    wanted = unquoted(command.argument).rstrip("/").casefold()
    found = [path for path in await known_projects(host, command) if wanted in str(path).casefold()]
    if not found:
        like = f" like “{cut_line(command.argument)}”" if wanted else " yet"
        raise Problem(f"I know no project{like}. /new NAME makes one, and /link PATH opens any folder.")
    return projects_menu(host, found)


def projects_menu(host: Host, folders: list[Path]) -> HostCommandResult:
    text, shown = "Pick a project:", folders[:_PROJECT_BUTTONS]
    if len(folders) > len(shown):
        text += f"\n\nThese are {len(shown)} of {len(folders)}. `/projects PART-OF-A-NAME` narrows them down."
    home = host.folders.user_home
    labels = [f"{path.name} · {str(path.parent).replace(str(home), '~', 1)}" for path in shown]
    return HostCommandResult(text, menu=tuple(map(sessions_item, labels, map(str, shown))))


async def list_worktrees(host: Host, command: HostCommand, binding: Binding) -> HostCommandResult:
    worktrees = await worktrees_of(Path(binding.folder)) if binding.folder else []
    if not worktrees:
        raise Problem("This folder is not a git repository, so it has no worktrees.")
    wanted = unquoted(command.argument).casefold()
    found = [each for each in worktrees if wanted in f"{each.branch} {each.folder.name}".casefold()]
    if not found:
        raise Problem(f"There is no worktree like “{cut_line(command.argument)}”. /worktree lists them.")
    lines, menu = ["Pick a worktree:"], []
    for each in found[:_PROJECT_BUTTONS]:
        note = " (this topic)" if str(each.folder) == binding.folder else ""
        if host.folders.allows(each.folder):
            menu.append(sessions_item(f"{each.branch} · {each.folder.name}", str(each.folder)))
        else:
            note = " (outside `OPENCODE_LINK_ROOTS`)"
        lines.append(f"- {literal(each.branch)}: {code(str(each.folder))}{note}")
    return HostCommandResult("\n".join(lines), menu=tuple(menu))


async def read_sessions(client: OpenCodeClient, skip: int = 0) -> SessionPage:
    listed = await client.sessions(skip + _PAGE + 1)
    shown = listed[skip : skip + _PAGE]
    exchanges = await asyncio.gather(*map(client.last_exchange, shown))
    return SessionPage(
        client.folder, skip, list(zip(shown, exchanges, strict=True)), len(listed) > skip + _PAGE
    )


async def sessions_menu(host: Host, command: HostCommand, page: SessionPage) -> HostCommandResult:
    async with host.desk.db.transaction() as tx:
        holders = {each.session_id: each for each in await opencode.bindings_on(tx, host.name)}
    lines, menu = [f"**Sessions in** {code(page.folder)}", ""], []
    for session, exchange in page.sessions:
        holder = holders.get(session.id)
        if holder and holder.chat_id != command.chat_id:
            continue
        asked = f"“{cut_line(exchange.prompt.text, 50)}”" if exchange else "no messages"
        title = asked if session.is_untitled else f"{cut_line(session.title, 50)}, {asked}"
        where = code(session.id)
        if holder is None:
            menu.append(resume_item(title, session.id, page.folder))
        elif holder.address == command.address:
            where = "this topic"
        else:
            where = topic_link(holder.name, holder.address)
        lines.append(
            f"- {literal(title)}, {duration((now() - session.updated_at).total_seconds())} ago: {where}"
        )
    if page.has_more:
        menu.append(sessions_item("Older sessions", page.folder, page.skipped + _PAGE))
    menu.append(MenuItem(label="New session", kind=HostCommandKind.BEGIN, argument=page.folder))
    return HostCommandResult("\n".join(lines), menu=tuple(menu))
