"""Ends a turn, once, in the transaction that posts its answer or notice, and wakes the next turn."""

from dataclasses import dataclass, field
from uuid import UUID

from activities.desk import Desk
from activities.opencode.buttons import RELOAD, ButtonKind
from activities.opencode.collapsible import post_collapsible
from activities.opencode.host import announce_change
from activities.opencode.texts import explain
from infra.db import deliveries, opencode
from infra.db.database import Tx
from models.delivery.tables import DeliveryKind
from models.jobs import JobKind
from models.opencode import texts as cards
from models.opencode.tables import Binding, CollapsibleMessage, Turn, TurnState
from models.opencode.types import OpenCodeCause, OpenCodeError, ToolState, Transcript
from models.rows import columns_of, now
from models.telegram.types import Keyboard
from models.text.markdown import block, literal
from models.text.shorten import cut

_HEADINGS = {TurnState.ANSWERED: "Done", TurnState.CANCELLED: "Stopped", TurnState.LOST: "Disconnected"}
_FAULTS_OF_A_RUNNING_SERVER = (OpenCodeCause.BAD_REQUEST, OpenCodeCause.NO_REPLY)


@dataclass(frozen=True)
class TurnOutcome:
    state: TurnState
    notice: str = ""  # plain text
    detail: str = ""  # OpenCode's own words
    transcript: Transcript = field(default_factory=Transcript)
    offers_restart: bool = False
    cause: str | None = None


CANCELLED = TurnOutcome(TurnState.CANCELLED, "Cancelled. The session is kept.")
DISCONNECTED = TurnOutcome(
    TurnState.CANCELLED, "This will get no answer here, because the topic was disconnected."
)
LOST = TurnOutcome(
    TurnState.LOST,
    f"{explain(OpenCodeCause.STREAM_LOST)} It may still be working. Its answer comes here once I reach it.",
    offers_restart=True,
)
NEVER_BEGAN = TurnOutcome(
    TurnState.FAILED, "OpenCode never began to work on that message.", offers_restart=True
)


def failure(cause: str) -> TurnOutcome:
    if cause == OpenCodeCause.NOT_FOUND:
        return TurnOutcome(TurnState.FAILED, f"{explain(cause)} Retry starts a new one.", cause=cause)
    return TurnOutcome(
        TurnState.FAILED, explain(cause), offers_restart=cause in set(OpenCodeCause), cause=cause
    )


def outcome_of(
    transcript: Transcript, mishap: OpenCodeError | None, *, cancelled: bool, is_compaction: bool = False
) -> TurnOutcome:
    """How a turn ended, now that its session is idle."""
    mishap = transcript.mishap or (None if transcript.concluded else mishap)
    last = transcript.steps[-1] if transcript.steps else None
    if is_compaction and last and last.finish and not mishap:
        notice = "Compacted. The session goes on from this summary:"
        return TurnOutcome(TurnState.ANSWERED, notice, last.text, transcript)
    if transcript.concluded and not mishap:
        notice = "" if transcript.answer else "OpenCode finished without saying anything."
        if last and last.finish == "length":
            notice = "The model reached its output limit there."
        elif cancelled:
            notice = "It had finished before it could be cancelled."
        return TurnOutcome(TurnState.ANSWERED, notice, transcript=transcript)
    if cancelled or (mishap and mishap.is_abort):
        notice = CANCELLED.notice if cancelled else "The turn was stopped in OpenCode. The session is kept."
        return TurnOutcome(TurnState.CANCELLED, notice, transcript=transcript)
    if mishap:
        return TurnOutcome(
            TurnState.FAILED, "OpenCode reported an error:", mishap.message or mishap.name, transcript
        )
    if last and last.completed and any(use.state is ToolState.ERROR for use in last.tools):
        notice = "OpenCode stopped at the step that was refused. Tell it what to do instead."
        return TurnOutcome(TurnState.ANSWERED, notice, transcript=transcript)
    notice = "OpenCode stopped unexpectedly in the middle of this turn. It is back, and the session is kept."
    return TurnOutcome(TurnState.FAILED, notice, transcript=transcript, offers_restart=True)


async def end_turn(desk: Desk, tx: Tx, binding: Binding, turn: Turn, ending: TurnOutcome) -> None:
    turn.state, turn.ended_at = ending.state, now()
    if answer := ending.transcript.conclusion:
        await desk.outbox.post(
            tx,
            turn.key("answer"),
            turn.actor,
            answer,
            kind=DeliveryKind.ANSWER,
            reply_to=turn.reply_to,
            subject_id=turn.id,
            carried=True,
        )
    if ending.notice:
        await _post_notice(desk, tx, binding, turn, ending)
    if ending.cause == OpenCodeCause.NOT_FOUND:
        binding.session_id = None
        await announce_change(tx, binding.host)
    _note_defaults(binding, turn, ending.transcript)
    await _retire_card(desk, tx, binding, turn, ending)
    await desk.ledger.forget(tx, turn.id)
    await wake_waiting(desk, tx, binding.id)


def _note_defaults(binding: Binding, turn: Turn, transcript: Transcript) -> None:
    """Records the default agent and model that OpenCode chose. Skips commands, which can have their own."""
    if turn.command is None and (call := transcript.last_model_call):
        binding.agent, binding.model = binding.agent or call.agent, binding.model or call.model
        binding.chosen_at = binding.chosen_at or call.created_at


async def drop_turn(desk: Desk, tx: Tx, binding: Binding, turn: Turn, ending: TurnOutcome) -> None:
    """Ends a turn from outside its workflow, which may be waiting for a machine that is offline."""
    await end_turn(desk, tx, binding, turn, ending)
    await desk.jobs.start(tx, JobKind.DELIVERY, turn.id, turn.workspace_id)
    await desk.jobs.nudge(tx, JobKind.OPENCODE_TURN, turn.id)


async def wake_waiting(desk: Desk, tx: Tx, binding_id: UUID) -> None:
    for waiting in await opencode.open_turns(tx, binding_id):
        await desk.jobs.nudge(tx, JobKind.OPENCODE_TURN, waiting.id)


async def post_summary(desk: Desk, tx: Tx, turn: Turn) -> None:
    """Posts the turn's tool summary.

    A step of its own, because it replies to the answer, whose id Telegram gives only once it is sent.
    """
    if summary := await opencode.collapsible_message(tx, turn.key("summary")):
        answer_id = await deliveries.last_message_id(tx, turn.key("answer"))
        await post_collapsible(desk, tx, summary, reply_to=answer_id or turn.reply_to, silent=True)


async def _post_notice(desk: Desk, tx: Tx, binding: Binding, turn: Turn, ending: TurnOutcome) -> None:
    brief = full = literal(ending.notice)
    if ending.detail:
        brief += "\n\n" + block(cut(ending.detail, cards.OUTPUT_PREVIEW))
        full += "\n\n" + block(ending.detail)
    fold = await tx.insert(_fold(turn, "notice", brief, full, _remedies(binding, turn, ending)))
    await post_collapsible(desk, tx, fold, reply_to=turn.reply_to)


def _remedies(binding: Binding, turn: Turn, ending: TurnOutcome) -> Keyboard:
    buttons = []
    if ending.state is TurnState.LOST or (binding.port and ending.cause == OpenCodeCause.UNREACHABLE):
        buttons.append(ButtonKind.RETRY.button("Reconnect", turn.id))
    elif ending.state is TurnState.FAILED and not turn.from_terminal:
        buttons.append(ButtonKind.RETRY.button("Retry", turn.id))
    if ending.offers_restart:
        may_be_misconfigured = ending is NEVER_BEGAN or ending.cause in _FAULTS_OF_A_RUNNING_SERVER
        buttons.append(
            ButtonKind.RESTART.button("Restart", binding.id, RELOAD if may_be_misconfigured else "")
        )
    return (tuple(buttons),) if buttons else ()


async def _retire_card(desk: Desk, tx: Tx, binding: Binding, turn: Turn, ending: TurnOutcome) -> None:
    """Finishes the progress card. The footer goes in the tool summary, or in the card if no tool ran."""
    transcript, seconds = ending.transcript, (now() - (turn.started_at or turn.created_at)).total_seconds()
    if turn.has_card:
        rest = (
            cards.footer(transcript, seconds)
            if transcript.steps and not transcript.tools
            else cards.duration(seconds)
        )
        text = f"**{_HEADINGS.get(ending.state, 'Failed')}** · {rest}"
        await desk.outbox.post(
            tx,
            turn.key("card:last"),
            turn.actor,
            text,
            revises=turn.key("card"),
            subject_id=turn.id,
            silent=True,
            carried=True,
        )
    brief, full = (
        cards.tool_summary(transcript, binding.folder or "", seconds, full=form) for form in (False, True)
    )
    if transcript.tools or brief != full or (transcript.answer and not turn.has_card):
        tx.add(_fold(turn, "summary", brief, full))


def _fold(turn: Turn, name: str, brief: str, full: str, keyboard: Keyboard = ()) -> CollapsibleMessage:
    return CollapsibleMessage(
        **columns_of(turn.actor),
        turn_id=turn.id,
        key=turn.key(name),
        brief=brief,
        full=full,
        keyboard=keyboard,
    )
