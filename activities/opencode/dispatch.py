"""Runs a host command on its machine, after checking that its sender may still use it."""

from activities.delivery.progress import typing
from activities.opencode import files, projects, session_commands, sessions, topics, undo
from activities.opencode.authorization import check_may_act
from activities.opencode.host import Host
from activities.opencode.host_commands import HostCommandResult, end_host_command
from activities.opencode.restart import restart
from activities.opencode.texts import explain
from infra.db import opencode
from models.failures import CallFailed, Problem
from models.opencode.tables import HostCommand, HostCommandKind

_ANYWHERE = {
    HostCommandKind.NEW: topics.new,
    HostCommandKind.LINK: topics.link_folder,
    HostCommandKind.CONNECT: topics.connect,
    HostCommandKind.REGISTER: topics.register,
    HostCommandKind.SESSIONS: topics.sessions,
    HostCommandKind.PROJECTS: projects.list_projects,
    HostCommandKind.PROJECT_SESSIONS: topics.open_project,
    HostCommandKind.RESUME: topics.resume,
    HostCommandKind.BEGIN: topics.begin,
    HostCommandKind.CLEAR: sessions.clear,
}
_IN_A_SESSION = {
    HostCommandKind.MODEL: session_commands.model,
    HostCommandKind.AGENT: session_commands.agent,
    HostCommandKind.DIFF: session_commands.diff,
    HostCommandKind.RESTART: restart,
    HostCommandKind.WORKTREE: projects.list_worktrees,
    HostCommandKind.RENAME: session_commands.rename,
    HostCommandKind.COMMANDS: session_commands.list_commands,
    HostCommandKind.FORK: topics.fork,
    HostCommandKind.UNDO: undo.undo,
    HostCommandKind.REDO: undo.redo,
    HostCommandKind.FILE: files.send_file,
}


async def carry_out(host: Host, errand: HostCommand) -> None:
    try:
        async with typing(host.desk, errand.address):
            report = await _report(host, errand)
        await end_host_command(host.desk, errand, report)
    except Problem as problem:
        await end_host_command(host.desk, errand, problem=str(problem))
    except CallFailed as failure:
        await end_host_command(host.desk, errand, problem=explain(failure.cause))


async def _report(host: Host, errand: HostCommand) -> HostCommandResult:
    async with host.desk.db.transaction() as tx:
        await check_may_act(host.desk, tx, errand.actor, host.name)
        binding = await opencode.lock_binding_at(tx, errand.actor)
    if errand.kind in _ANYWHERE:
        return await _ANYWHERE[errand.kind](host, errand)
    if binding is None or binding.host != host.name:
        raise Problem("This topic no longer has that session.")
    return await _IN_A_SESSION[errand.kind](host, errand, binding)
