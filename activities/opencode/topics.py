"""The host commands that give a topic a session: /new, /link, /connect, /fork and registration."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from activities.opencode import inheritance, projects
from activities.opencode.attach import Target, attach, holder_of, make_topic
from activities.opencode.host import Host
from activities.opencode.host_commands import HostCommandResult
from activities.opencode.restart import restart
from activities.opencode.sessions import find_session, list_sessions, topic_is_gone
from infra.db import opencode
from infra.opencode.client import OpenCodeClient
from infra.opencode.folders import project_name, unquoted
from models.failures import Problem, Refused
from models.opencode.tables import Binding, HostCommand, HostCommandKind, SessionOrigin
from models.opencode.texts import topic_link
from models.opencode.types import OpenCodeCause, Session
from models.telegram.types import Address
from models.text.shorten import cut_line

__all__ = ["Target", "restart"]

_server_of = attrgetter("origin", "folder", "port", "session_id")


async def new(host: Host, errand: HostCommand) -> HostCommandResult:
    folder = host.folders.for_project(project_name(errand.argument))
    for binding in await _bindings(host, errand):
        if binding.folder == str(folder) and not await topic_is_gone(host.desk, binding):
            return HostCommandResult(
                f"That project already has a topic: {topic_link(binding.name, binding.address)}"
            )
    name = cut_line(unquoted(errand.argument).rstrip("/"))
    async with host.instance(folder) as instance:
        target = Target(name, str(folder), (await instance.client.create_session()).id)
        return attach(host, errand, target, await make_topic(host, errand, name))


async def link_folder(host: Host, errand: HostCommand) -> HostCommandResult:
    folder = host.folders.for_link(errand.argument)
    async with host.instance(folder) as instance:
        session = await instance.client.create_session()
    return attach(host, errand, Target(folder.name, str(folder), session.id), errand.address)


async def connect(host: Host, errand: HostCommand) -> HostCommandResult:
    """A name that could mean several projects or sessions gets a menu of them."""
    wanted = unquoted(errand.argument)
    folders = [] if wanted.startswith("ses_") else await projects.projects_called(host, errand, wanted)
    if len(folders) > 1:
        return projects.projects_menu(host, folders)
    if not folders:
        session, _ = await find_session(host, wanted)
        async with _server_in(host, errand, session.folder) as (client, server):
            return await _take_up(host, errand, client, server, session)
    async with _server_in(host, errand, str(folders[0])) as (client, server):
        page = await projects.read_sessions(client)
        used = [session for session, exchange in page.sessions if exchange]
        if len(used) > 1 or page.has_more:
            return await projects.sessions_menu(host, errand, page)
        latest = next(iter(used or [session for session, _ in page.sessions]), None)
        return await _take_up(host, errand, client, server, latest or await client.create_session())


async def sessions(host: Host, errand: HostCommand) -> HostCommandResult:
    """/sessions: lists those of the named project, else of the topic's project, else of the whole chat."""
    if unquoted(errand.argument):
        folders = await projects.projects_called(host, errand, errand.argument)
        if len(folders) != 1:
            return await projects.list_projects(host, errand)
        folder = str(folders[0])
    elif errand.topic_id and (here := await _binding_here(host, errand)) and here.folder:
        folder = here.folder
    else:
        return await list_sessions(host, errand)
    async with _server_in(host, errand, folder) as (client, _):
        return await projects.sessions_menu(host, errand, await projects.read_sessions(client))


async def open_project(host: Host, errand: HostCommand) -> HostCommandResult:
    """A tap on a project or a worktree lists its sessions, or begins its first."""
    skip, _, folder = errand.argument.partition(" ")
    async with _server_in(host, errand, folder) as (client, server):
        page = await projects.read_sessions(client, int(skip))
        if page.sessions or page.skipped:
            return await projects.sessions_menu(host, errand, page)
        return await _take_up(host, errand, client, server, await client.create_session())


async def begin(host: Host, errand: HostCommand) -> HostCommandResult:
    async with _server_in(host, errand, errand.argument) as (client, server):
        return await _take_up(host, errand, client, server, await client.create_session())


async def resume(host: Host, errand: HostCommand) -> HostCommandResult:
    session_id, _, folder = errand.argument.partition(" ")
    async with _server_in(host, errand, folder) as (client, server):
        try:
            session = await client.session(session_id)
        except Refused as refusal:
            if refusal.cause == OpenCodeCause.NOT_FOUND:
                async with host.desk.db.transaction() as tx:
                    await opencode.forget_detached(tx, host.name, session_id)
            raise
        return await _take_up(host, errand, client, server, session)


async def fork(host: Host, errand: HostCommand, binding: Binding) -> HostCommandResult:
    async with host.reach(binding) as link:
        session = await inheritance.catch_up(host, binding, link)
        if (exchange := await link.client.last_exchange(session)) is None:
            raise Problem("This session has no messages to fork yet.")
        title = cut_line(unquoted(errand.argument))
        name = title or f"{binding.name} (fork)"
        address = await make_topic(host, errand, name)
        copy = await link.client.fork(session)
        if title:
            await link.client.rename(copy.id, title)
    origin = SessionOrigin.DISCOVERED if binding.port else SessionOrigin.MANAGED
    target = Target(name, link.client.folder, copy.id, origin, binding.port and link.client.port)
    return attach(host, errand, replace(target, exchange=exchange, forked_from=binding), address)


async def register(host: Host, errand: HostCommand) -> HostCommandResult:
    if (wanted := errand.registration) is None:
        raise LookupError("a registration command without a registration")
    client = host.external(wanted.port, wanted.folder)
    if not await client.is_healthy():
        raise Problem(
            f"No OpenCode server answers on 127.0.0.1:{wanted.port}, or it needs OPENCODE_SERVER_PASSWORD."
        )
    try:
        session = await client.session(wanted.session_id)
    except Refused:
        raise Problem("That OpenCode server has no session with this sessionId.") from None
    target = Target(
        wanted.name, wanted.folder, wanted.session_id, SessionOrigin.REGISTERED, wanted.port, wanted.streaming
    )
    known = await holder_of(host, errand, wanted.session_id)
    for binding in await _bindings(host, errand):
        is_same = binding.origin is SessionOrigin.REGISTERED and binding.folder == wanted.folder
        if not known and is_same and not await topic_is_gone(host.desk, binding):
            known = binding
    if known and _server_of(known) == _server_of(target):
        return HostCommandResult()
    target = replace(target, exchange=await client.last_exchange(session))
    address = known.address if known else await make_topic(host, errand, wanted.name)
    return HostCommandResult(change=attach(host, errand, target, address).change)


@contextlib.asynccontextmanager
async def _server_in(
    host: Host, command: HostCommand, folder: str
) -> AsyncIterator[tuple[OpenCodeClient, Target]]:
    """The server that this topic already uses for the folder, or a terminal's, or else an instance.

    The target lacks only its session.
    """
    here = await _binding_here(host, command)
    here = here if here and here.folder == folder else None
    target = Target(here.name if here else Path(folder).name, folder, session_id="")
    if here and here.port and (client := await host.relocate(here)):
        yield client, replace(target, origin=here.origin, port=client.port)
        return
    path = host.folders.checked(Path(folder))
    keeps_its_instance = here and not here.port and command.kind is not HostCommandKind.CONNECT
    if not keeps_its_instance and (terminals := await host.discover(folder)):
        yield terminals[0], replace(target, origin=SessionOrigin.DISCOVERED, port=terminals[0].port)
    else:
        async with host.instance(path) as instance:
            yield instance.client, target


async def _take_up(
    host: Host, command: HostCommand, client: OpenCodeClient, server: Target, session: Session
) -> HostCommandResult:
    if taken := await holder_of(host, command, session.id):
        return HostCommandResult(f"That session already has a topic: {topic_link(taken.name, taken.address)}")
    target = replace(server, session_id=session.id, exchange=await client.last_exchange(session))
    return attach(host, command, target, await _place_for(host, command, target))


async def _place_for(host: Host, command: HostCommand, target: Target) -> Address:
    """The topic to bind the session to: the current one, or a new one.

    A new one is made in place of General, and when /connect would replace another project's session.
    """
    async with host.desk.db.transaction() as tx:
        here = await opencode.lock_binding_at(tx, command.actor)
        earlier = here or await opencode.last_detached_at(tx, command.actor)
    is_free = here is None or here.folder is None or command.kind is not HostCommandKind.CONNECT
    is_same_project = earlier and (earlier.host, earlier.folder) == (host.name, target.folder)
    if is_same_project or (command.topic_id and is_free):
        return command.address
    return await make_topic(host, command, target.name)


async def _binding_here(host: Host, command: HostCommand) -> Binding | None:
    return next((each for each in await _bindings(host, command) if each.address == command.address), None)


async def _bindings(host: Host, command: HostCommand) -> list[Binding]:
    async with host.desk.db.transaction() as tx:
        found = await opencode.bindings_in(tx, command.workspace_id, command.chat_id)
    return [binding for binding in found if binding.host == host.name]
