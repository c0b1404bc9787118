"""Cards for OpenCode's permission requests and questions. Each is decided once, by someone entitled."""

from activities.desk import Desk
from activities.opencode import outcome as outcomes
from activities.opencode.authorization import require_entitled
from activities.opencode.buttons import ButtonKind, detail_of, tapped_row
from activities.opencode.host import announce_change
from activities.opencode.inputs import text_of
from activities.opencode.mode import Mode
from activities.update_context import CallbackContext, MessageContext, UpdateContext
from infra.db import deliveries, opencode
from infra.db.database import Tx
from infra.telegram.render import render_one
from models.delivery.tables import DeliveryKind
from models.failures import Problem
from models.jobs import JobKind
from models.opencode import texts
from models.opencode.permissions import PLAN, WRITING_KINDS, Allowance, allowances_for, is_covered
from models.opencode.tables import Binding, Card, CardState, DetachedSession
from models.opencode.types import Permission, Question, Questions, Request, Verdict
from models.rows import columns_of, now
from models.telegram.types import Keyboard
from models.text.markdown import block, literal
from models.text.shorten import cut_line

VERDICTS = {Verdict.ONCE: "Allow once", Verdict.ALWAYS: "Always", Verdict.REJECT: "Deny"}
_OPTION_BUTTONS = 90  # Telegram takes 100 buttons
_DONE = "done"
_NO_EDITS_IN_PLAN = "This session is in Plan mode, so no file may be changed. Describe the change instead."


async def raise_card(desk: Desk, tx: Tx, binding: Binding, request: Request) -> None:
    """Creates the card for a permission request or a question, unless it already has one."""
    turn = next((each for each in await opencode.open_turns(tx, binding.id) if each.started_at), None)
    card = Card(
        **columns_of(binding.actor),
        binding_id=binding.id,
        request_id=request.id,
        request=request,
        from_subagent=request.session_id != binding.session_id,
        in_plan=((turn and turn.agent) or binding.agent) == PLAN,
    )
    if isinstance(request, Permission):
        if card.in_plan and request.kind == "edit" and turn and not turn.from_terminal:
            _decide_automatically(card, Verdict.REJECT, _NO_EDITS_IN_PLAN)
        elif _needs_no_tap(desk, binding, card):
            _decide_automatically(card, Verdict.ONCE)
    if new := await tx.insert_new(card):
        if not new.automatic:
            await show(desk, tx, new)
        await desk.jobs.start(tx, JobKind.OPENCODE_CARD, new.id, new.workspace_id)


def _needs_no_tap(desk: Desk, binding: Binding, card: Card) -> bool:
    request = card.request
    if not isinstance(request, Permission) or (card.in_plan and request.kind in WRITING_KINDS):
        return False
    return desk.shared(Mode).settings.allows_automatically(request.kind) or is_covered(
        request, binding.allowed
    )


def _decide_automatically(card: Card, verdict: Verdict, reason: str = "") -> None:
    card.state, card.verdict, card.reason, card.automatic = CardState.DECIDED, verdict, reason, True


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
        can_wait=outcome is not None,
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


async def leave_session(desk: Desk, tx: Tx, binding: Binding, outcome: str) -> None:
    """Ends the session's cards and allowances, and records where the session can be found again."""
    await close_all(desk, tx, binding, outcome)
    if binding.session_id and binding.folder:
        last = await opencode.last_input_since(tx, binding.id, binding.bound_at)
        owner = last.actor if last else binding.actor  # whose erasure takes these words with it
        detached = DetachedSession(
            **columns_of(owner),
            host=binding.host,
            session_id=binding.session_id,
            folder=binding.folder,
            last_prompt=cut_line(last.text) if last else "",
        )
        await tx.insert_new(detached)
    binding.allowed, binding.bound_at = (), now()


async def unbind(desk: Desk, tx: Tx, binding: Binding) -> None:
    """Forgets the topic's session, and leaves no card or message that looks as if it would be answered."""
    await leave_session(desk, tx, binding, "This topic has been disconnected.")
    for turn in await opencode.open_turns(tx, binding.id):
        await outcomes.drop_turn(desk, tx, binding, turn, outcomes.DISCONNECTED)
    await tx.flush()
    await tx.delete(binding)
    await announce_change(tx, binding.host)


async def decide(tapped: CallbackContext) -> str:
    card = await tapped_row(tapped, Card)
    if (binding := await tapped.tx.lock(Binding, card.binding_id)) is None:
        raise Problem("This topic has been disconnected.")
    await require_entitled(tapped, binding.host)
    await tapped.tx.lock(Card, card.id)
    if card.state is not CardState.OPEN:
        return "This has already been answered, or is no longer needed."
    detail = detail_of(tapped)
    if detail in _verdicts(card):
        await _hand_over(tapped, card, Verdict(detail))
        if card.verdict is Verdict.ALWAYS:
            await _allow_always(tapped, binding, card)
        return "Sending that to OpenCode."
    return await _choose(tapped, card, detail)


async def take_as_answer(said: MessageContext, binding: Binding) -> bool:
    """A reply to a permission card denies it, with that reason. Any text answers an open question."""
    text, replied_to = text_of(said.message, said.words), said.message.replied_to
    if (
        said.message.attachment
        or not text
        or not (waiting := await opencode.lock_open_cards(said.tx, binding.id))
    ):
        return False
    target = replied_to and await deliveries.by_message(said.tx, said.address.chat_id, replied_to.message_id)
    meant = [card for card in waiting if (target.subject_id == card.id if target else _is_quoted(said, card))]
    for card in meant or waiting:
        if meant and isinstance(card.request, Permission):
            card.reason = text
            await _hand_over(said, card, Verdict.REJECT)
            return True
        if (question := _present_question(card)) and question.custom:
            await _answer(said, card, (*_ticked_labels(card, question), text))
            return True
    return False


def _is_quoted(said: MessageContext, card: Card) -> bool:
    """Whether the message replies to this card, matched by text because its message id is not known."""
    quoted = said.message.replied_to
    if quoted is None or quoted.author_id != said.desk.telegram.bot_id:
        return False
    return quoted.text.strip() == render_one(_text(card, is_open=True)).text.strip()


async def _allow_always(tapped: CallbackContext, binding: Binding, card: Card) -> None:
    """Stores an Always allowance, and approves the open cards that it covers.

    RepoDesk keeps it, because OpenCode's own Always holds for every agent and session of a server.
    """
    binding.allowed = tuple(dict.fromkeys((*binding.allowed, *_allowances(card))))
    await tapped.tx.flush()
    for other in await opencode.lock_open_cards(tapped.tx, binding.id):
        if _needs_no_tap(tapped.desk, binding, other):
            _decide_automatically(other, Verdict.ONCE)
            await tapped.desk.jobs.start(tapped.tx, JobKind.OPENCODE_CARD, other.id, other.workspace_id)


def _allowances(card: Card) -> tuple[Allowance, ...]:
    return allowances_for(card.request, in_plan=card.in_plan) if isinstance(card.request, Permission) else ()


def _verdicts(card: Card) -> set[Verdict]:
    if not isinstance(card.request, Permission):
        return {Verdict.REJECT}
    return set(Verdict) if _allowances(card) else {Verdict.ONCE, Verdict.REJECT}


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
        return texts.permission_card(
            request, from_subagent=card.from_subagent, is_open=is_open, in_plan=card.in_plan
        )
    if is_open and (question := _present_question(card)):
        return texts.question_card(question, len(card.answers), len(request.questions))
    return texts.answered_card(request, card.answers)


def _keyboard(card: Card) -> Keyboard:
    button = ButtonKind.DECIDE.button
    if isinstance(card.request, Permission):
        offered = _verdicts(card)
        return (
            tuple(
                button(label, card.id, verdict) for verdict, label in VERDICTS.items() if verdict in offered
            ),
        )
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
