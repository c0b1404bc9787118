"""The Restart and Reconnect buttons. A notice can be old, so they act on how things stand now."""

from pathlib import Path

from activities.opencode.buttons import RECONNECT, RELOAD, ButtonKind
from activities.opencode.host import Host
from activities.opencode.host_commands import Change, HostCommandResult
from infra.db import opencode
from infra.db.database import Tx
from infra.opencode.instances import Instance
from models.failures import Problem
from models.opencode.tables import Binding, HostCommand, SessionOrigin, Turn, TurnState

_LEFT_ALONE = "OpenCode is running, so I left it alone."


async def restart(host: Host, errand: HostCommand, binding: Binding) -> HostCommandResult:
    """Restarts or reconnects the topic's server.

    One that RepoDesk did not start is never stopped. If it is gone, a new instance takes its session.
    """
    failed = await _failed_turn(host, binding)
    if binding.port:
        if await host.relocate(binding):
            return _offering(failed, "Connected to OpenCode again.")
        if errand.argument == RECONNECT:
            raise Problem("No OpenCode server answers in that folder. Start one there, or tap Restart.")
        binding.folder, binding.port = str(host.folders.checked(Path(binding.folder or ""))), None
    elif binding.folder and (instance := host.pool.find(Path(binding.folder))):
        await instance.ready.wait()
        needs_reload = errand.argument == RELOAD and _has_only_failed(instance, failed)
        if await instance.client.is_healthy() and not (needs_reload and await host.pool.is_idle(instance)):
            return _offering(failed, _LEFT_ALONE)
        await host.pool.stop(instance.folder)

    async def change(tx: Tx) -> None:
        if current := await tx.lock(Binding, binding.id):
            current.folder, current.port, current.origin = binding.folder, None, SessionOrigin.MANAGED

    async with host.reach(binding):
        return _offering(failed, "OpenCode is running again, with the same session.", change)


async def _failed_turn(host: Host, binding: Binding) -> Turn | None:
    """The topic's latest turn, if Retry would send it again."""
    async with host.desk.db.transaction() as tx:
        turn = await opencode.last_turn(tx, binding.id)
    is_failed = turn and turn.state is TurnState.FAILED and not turn.from_terminal
    return turn if turn and is_failed and binding.still_has_session_of(turn) else None


def _has_only_failed(instance: Instance, failed: Turn | None) -> bool:
    """Whether the turn failed on this process, which needs a restart to read a corrected configuration."""
    return (
        failed is not None and failed.ended_at is not None and failed.ended_at > instance.process.started_at
    )


def _offering(failed: Turn | None, text: str, change: Change | None = None) -> HostCommandResult:
    if failed is None:
        return HostCommandResult(text, change=change)
    again = ButtonKind.RETRY.button("Send it again", failed.id)
    return HostCommandResult(f"{text} Your last message has no answer yet.", change=change, buttons=(again,))
