"""Host commands: chat commands that need one machine. Each is stored with its update and answered once."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta

from activities.desk import Desk
from activities.opencode import outcome
from activities.opencode.host import announce_change
from activities.opencode.menus import keyboard_of
from activities.update_context import UpdateContext
from infra.db import opencode
from infra.db.database import Tx
from models.delivery.tables import DeliveryKind
from models.jobs import JobKind
from models.opencode.tables import Binding, HostCommand, HostCommandKind, MenuItem, TurnState
from models.rows import columns_of, now
from models.telegram.types import Button
from models.text.markdown import literal

NOT_SENT = outcome.TurnOutcome(
    TurnState.CANCELLED, "This message was not sent, because the command before it failed."
)
_KEPT = timedelta(days=7)
ATTACHING = {
    HostCommandKind.LINK,
    HostCommandKind.CONNECT,
    HostCommandKind.RESUME,
    HostCommandKind.BEGIN,
    HostCommandKind.PROJECT_SESSIONS,
}
_SETS_UP_THE_NEXT_TURN = {*ATTACHING, HostCommandKind.MODEL, HostCommandKind.AGENT}
_MAY_BE_LONG = {HostCommandKind.DIFF, HostCommandKind.COMMANDS}

Change = Callable[[Tx], Awaitable[object]]


@dataclass(frozen=True)
class HostCommandResult:
    """A host command's reply, and what it changes in the transaction that posts the reply."""

    markdown: str = ""
    choices: tuple[str, ...] = ()  # buttons that repeat the command with these arguments
    change: Change | None = None
    menu: tuple[MenuItem, ...] = ()
    buttons: tuple[Button, ...] = ()  # of any other kind


async def send_host_command(
    exchange: UpdateContext, kind: HostCommandKind, host: str, argument: str = ""
) -> None:
    errand = HostCommand(
        **columns_of(exchange.actor), kind=kind, host=host, argument=argument, reply_to=exchange.reply_to
    )
    await start_host_command(exchange.desk, exchange.tx, errand)


async def start_host_command(desk: Desk, tx: Tx, errand: HostCommand) -> None:
    await tx.insert(errand)
    await desk.jobs.start(tx, JobKind.OPENCODE_ERRAND, errand.id, errand.workspace_id)


async def end_host_command(
    desk: Desk, errand: HostCommand, report: HostCommandResult | None = None, *, problem: str | None = None
) -> None:
    """Ends a host command and posts its reply. If the result's `change` raises, nothing is committed."""
    report = report or HostCommandResult(literal(problem or "") if errand.registration is None else "")
    async with desk.db.transaction() as tx:
        current = await tx.lock(HostCommand, errand.id)
        if current is None or current.ended_at:
            return
        current.ended_at, current.problem, current.choices = now(), problem, report.choices
        current.menu = report.menu
        if report.markdown:
            await _post(desk, tx, current, report)
        if report.change:
            await report.change(tx)
            await announce_change(tx, errand.host)
        if binding := await opencode.lock_binding_at(tx, errand.actor):
            changed_nothing = problem or (errand.argument and report.change is None)
            if changed_nothing and errand.kind in _SETS_UP_THE_NEXT_TURN:
                await _drop_turns_behind(desk, tx, binding, errand)
            await outcome.wake_waiting(desk, tx, binding.id)
        for waiting in await opencode.open_host_commands(tx, errand.address):
            await desk.jobs.nudge(tx, JobKind.OPENCODE_ERRAND, waiting.id)
        await tx.notify(errand.id)


async def remove_old_host_commands(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await opencode.remove_host_commands(tx, before=now() - _KEPT)


async def _post(desk: Desk, tx: Tx, errand: HostCommand, report: HostCommandResult) -> None:
    await desk.outbox.post(
        tx,
        errand.key("reply"),
        errand.actor,
        report.markdown,
        kind=DeliveryKind.ANSWER if errand.kind in _MAY_BE_LONG else DeliveryKind.CONTROL,
        keyboard=(*keyboard_of(errand), *((button,) for button in report.buttons)),
        reply_to=errand.reply_to,
    )


async def _drop_turns_behind(desk: Desk, tx: Tx, binding: Binding, errand: HostCommand) -> None:
    """Drops the turns that were queued after a command that failed.

    A message meant for one folder, or for a read-only agent, must not run with another.
    """
    binding.warning_key = errand.key("reply")
    for turn in await opencode.open_turns(tx, binding.id):
        if turn.started_at is None and turn.created_at > errand.created_at:
            await outcome.drop_turn(desk, tx, binding, turn, NOT_SENT)
    was_made_for_it = binding.folder is None and errand.kind in ATTACHING
    if was_made_for_it and not await opencode.open_turns(tx, binding.id):
        await tx.delete(binding)
