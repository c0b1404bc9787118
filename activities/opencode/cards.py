"""Cards for OpenCode's permission requests and questions. Each is decided once, by someone entitled."""

from activities.desk import Desk
from activities.opencode import outcome as outcomes
from activities.opencode.authorization import require_entitled
from activities.opencode.buttons import ButtonKind, detail_of, tapped_row
from activities.opencode.host import announce_change
from activities.opencode.mode import Mode
from activities.update_context import CallbackContext, MessageContext, UpdateContext
from infra.db import opencode
from infra.db.database import Tx
from models.delivery.tables import DeliveryKind
from models.failures import Problem
from models.jobs import JobKind
from models.opencode import texts
from models.opencode.tables import Binding, Card, CardState
from models.opencode.types import Permission, Question, Questions, Request, Verdict
from models.rows import columns_of
from models.telegram.types import Keyboard
from models.text.markdown import block, literal
from models.text.shorten import cut_line

VERDICTS = {Verdict.ONCE: "Allow once", Verdict.ALWAYS: "Always", Verdict.REJECT: "Deny"}
_OPTION_BUTTONS = 90  # Telegram takes 100 buttons
_DONE = "done"


async def raise_card(desk: Desk, tx: Tx, binding: Binding, request: Request) -> None:
    """Does nothing for a request that already has its card."""
    card = Card(
        **columns_of(binding.actor),
        binding_id=binding.id,
        request_id=request.id,
        request=request,
        from_subagent=request.session_id != binding.session_id,
    )
    if isinstance(request, Permission) and desk.shared(Mode).settings.allows_automatically(request.kind):
        card.state, card.verdict, card.automatic = CardState.DECIDED, Verdict.ONCE, True
    if new := await tx.insert_new(card):
        if not new.automatic:
            await show(desk, tx, new)
        await desk.jobs.start(tx, JobKind.OPENCODE_CARD, new.id, new.workspace_id)


async def show(desk: Desk, tx: Tx, card: Card, outcome: str | None = None) -> None:
    """Posts the card or rewrites it. With an `outcome`, in plain text, it loses its buttons."""
    request, is_first = card.request, card.revision == 0
    if is_first and isinstance(request, Permission) and texts.is_cut(request):
        # Nobody should have to approve something whose end they cannot see.
        whole = block(texts.wanted(request))
        await desk.outbox.post(
            tx, card.key("whole"), card.actor, whole, kind=DeliveryKind.ANSWER, silent=True
        )
    await desk.outbox.post(
        tx,
        card.key(card.revision),
        card.actor,
        _text(card, is_open=outcome is None) + (f"\n\n{literal(outcome)}" if outcome else ""),
        keyboard=() if outcome else _keyboard(card),
        revises=None if is_first else card.key(0),
        subject_id=card.id,
    )
    card.revision += 1


async def close(desk: Desk, tx: Tx, card: Card, outcome: str) -> None:
    card.state = CardState.CLOSED
    if card.revision:
        await show(desk, tx, card, outcome)
    await desk.jobs.nudge(tx, JobKind.OPENCODE_CARD, card.id)


async def close_all(desk: Desk, tx: Tx, binding: Binding, outcome: str) -> None:
    for card in await opencode.lock_open_cards(tx, binding.id):
        await close(desk, tx, card, outcome)


async def unbind(desk: Desk, tx: Tx, binding: Binding) -> None:
    """Forgets the topic's session, and leaves no card or message that looks as if it would be answered."""
    await close_all(desk, tx, binding, "This topic has been disconnected.")
    for turn in await opencode.open_turns(tx, binding.id):
        await outcomes.drop_turn(desk, tx, binding, turn, outcomes.DISCONNECTED)
    await tx.flush()
    await tx.delete(binding)
    await announce_change(tx, binding.host)


async def decide(tapped: CallbackContext) -> str:
    card = await tapped_row(tapped, Card)
    await require_entitled(tapped, (await tapped.tx.get_one(Binding, card.binding_id)).host)
    await tapped.tx.lock(Card, card.id)
    if card.state is not CardState.OPEN:
        return "This has already been answered, or is no longer needed."
    detail = detail_of(tapped)
    verdicts = VERDICTS if isinstance(card.request, Permission) else {Verdict.REJECT}
    if detail in verdicts:
        await _hand_over(tapped, card, Verdict(detail))
        return "Sending that to OpenCode."
    return await _choose(tapped, card, detail)


async def take_as_answer(said: MessageContext, binding: Binding) -> bool:
    """While a question that takes free text is open, a typed message answers it."""
    if said.message.attachment is None:
        for card in await opencode.lock_open_cards(said.tx, binding.id):
            if (question := _present_question(card)) and question.custom:
                await _answer(said, card, (*_ticked_labels(card, question), said.argument))
                return True
    return False


async def _choose(tapped: CallbackContext, card: Card, detail: str) -> str:
    question = _present_question(card)
    position, _, choice = detail.partition(".")
    if question is None or position != str(len(card.answers)):
        raise Problem("That question has already been answered.")
    if choice == _DONE:
        if not card.ticked:
            raise Problem("Choose at least one first.")
        await _answer(tapped, card, _ticked_labels(card, question))
    elif choice not in map(str, range(len(question.options))):
        raise Problem("This button no longer works.")
    elif question.multiple:
        card.ticked = tuple(sorted(set(card.ticked) ^ {int(choice)}))
        await show(tapped.desk, tapped.tx, card)
    else:
        await _answer(tapped, card, (question.options[int(choice)].label,))
    return ""


async def _answer(exchange: UpdateContext, card: Card, answer: tuple[str, ...]) -> None:
    card.answers, card.ticked = (*card.answers, answer), ()
    if _present_question(card):
        await show(exchange.desk, exchange.tx, card)
    else:
        await _hand_over(exchange, card, None)


async def _hand_over(exchange: UpdateContext, card: Card, verdict: Verdict | None) -> None:
    card.state, card.verdict, card.user_id = CardState.DECIDED, verdict, exchange.sender.id
    await exchange.desk.jobs.start(exchange.tx, JobKind.OPENCODE_CARD, card.id, card.workspace_id)


def _present_question(card: Card) -> Question | None:
    if isinstance(card.request, Questions) and len(card.answers) < len(card.request.questions):
        return card.request.questions[len(card.answers)]
    return None


def _ticked_labels(card: Card, question: Question) -> tuple[str, ...]:
    return tuple(question.options[index].label for index in card.ticked)


def _text(card: Card, *, is_open: bool) -> str:
    request = card.request
    if isinstance(request, Permission):
        return texts.permission_card(request, from_subagent=card.from_subagent, is_open=is_open)
    if is_open and (question := _present_question(card)):
        return texts.question_card(question, len(card.answers), len(request.questions))
    return texts.answered_card(request, card.answers)


def _keyboard(card: Card) -> Keyboard:
    button = ButtonKind.DECIDE.button
    if isinstance(card.request, Permission):
        return (tuple(button(label, card.id, verdict) for verdict, label in VERDICTS.items()),)
    question, position = _present_question(card), len(card.answers)
    rows = [
        (
            button(
                ("✓ " if index in card.ticked else "") + (cut_line(option.label, 60) or "…"),
                card.id,
                f"{position}.{index}",
            ),
        )
        for index, option in enumerate(question.options[:_OPTION_BUTTONS] if question else ())
    ]
    done = [button("Done", card.id, f"{position}.{_DONE}")] if question and question.multiple else []
    return (*rows, (*done, button("Dismiss", card.id, Verdict.REJECT)))
