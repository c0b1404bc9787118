"""A command for a machine is stored with its update, and ends once, in a reply or in the reason why not."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta

from activities.desk import Desk
from activities.exchange import Exchange
from activities.opencode import endings
from activities.opencode.buttons import Press
from activities.opencode.host import announce_change
from infra.db import opencode
from infra.db.database import Tx
from models.deliveries import DeliveryKind
from models.jobs import JobKind
from models.markdown import literal
from models.opencode_rows import Binding, Errand, ErrandKind, TurnState
from models.phrases import cut_line
from models.rows import columns_of, now

NOT_SENT = endings.Ending(
    TurnState.CANCELLED, "This message was not sent, because the command before it failed."
)
_KEPT = timedelta(days=7)
_SETS_UP_THE_NEXT_TURN = {ErrandKind.LINK, ErrandKind.CONNECT, ErrandKind.MODEL, ErrandKind.AGENT}


@dataclass(frozen=True)
class Report:
    """What an errand has to say, and what it changes in the transaction that says so."""

    markdown: str = ""
    choices: tuple[str, ...] = ()
    change: Callable[[Tx], Awaitable[object]] | None = None


async def send_errand(exchange: Exchange, kind: ErrandKind, host: str, argument: str = "") -> None:
    errand = Errand(
        **columns_of(exchange.actor), kind=kind, host=host, argument=argument, reply_to=exchange.reply_to
    )
    await start_errand(exchange.desk, exchange.tx, errand)


async def start_errand(desk: Desk, tx: Tx, errand: Errand) -> None:
    await tx.insert(errand)
    await desk.jobs.start(tx, JobKind.OPENCODE_ERRAND, errand.id, errand.workspace_id)


async def end_errand(
    desk: Desk, errand: Errand, report: Report | None = None, *, problem: str | None = None
) -> None:
    """Raises, and ends nothing, if the report's change does."""
    report = report or Report(literal(problem or "") if errand.registration is None else "")
    async with desk.db.transaction() as tx:
        current = await tx.lock(Errand, errand.id)
        if current is None or current.ended_at:
            return
        current.ended_at, current.problem, current.choices = now(), problem, report.choices
        if report.markdown:
            await _post(desk, tx, errand, report)
        if report.change:
            await report.change(tx)
            await announce_change(tx, errand.host)
        if binding := await opencode.lock_binding_at(tx, errand.actor):
            came_to_nothing = problem or (errand.argument and report.change is None)
            if came_to_nothing and errand.kind in _SETS_UP_THE_NEXT_TURN:
                await _drop_turns_behind(desk, tx, binding, errand)
            await endings.wake_waiting(desk, tx, binding.id)
        for waiting in await opencode.open_errands(tx, errand.address):
            await desk.jobs.nudge(tx, JobKind.OPENCODE_ERRAND, waiting.id)
        await tx.notify(errand.id)


async def remove_old_errands(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await opencode.remove_errands(tx, before=now() - _KEPT)


async def _post(desk: Desk, tx: Tx, errand: Errand, report: Report) -> None:
    keyboard = tuple(
        (Press.CHOOSE.button(cut_line(label, 60), errand.id, index),)
        for index, label in enumerate(report.choices)
    )
    await desk.outbox.post(
        tx,
        errand.key("reply"),
        errand.actor,
        report.markdown,
        kind=DeliveryKind.ANSWER if errand.kind is ErrandKind.DIFF else DeliveryKind.CONTROL,
        keyboard=keyboard,
        reply_to=errand.reply_to,
    )


async def _drop_turns_behind(desk: Desk, tx: Tx, binding: Binding, errand: Errand) -> None:
    """A message meant for one folder, or for a read-only agent, must not run with another."""
    binding.warning_key = errand.key("reply")
    for turn in await opencode.open_turns(tx, binding.id):
        if turn.started_at is None and turn.created_at > errand.created_at:
            await endings.drop_turn(desk, tx, binding, turn, NOT_SENT)
    was_made_for_it = binding.folder is None and errand.kind in (ErrandKind.LINK, ErrandKind.CONNECT)
    if was_made_for_it and not await opencode.open_turns(tx, binding.id):
        await tx.delete(binding)
