"""Notices about work that a restore interrupted. The old installation may have finished it since."""

import contextlib
from collections.abc import Iterator
from uuid import UUID

from activities.automations.commands import ACT
from activities.automations.skipped import RUN_MISSED
from activities.automations.texts import title
from activities.chat.outcome import RETRY
from activities.coding import tasks
from activities.delivery.unconfirmed import SEND_AGAIN
from activities.opencode.buttons import ButtonKind
from infra.db.restore import Unfinished, last_time_of
from infra.telegram.updates import MalformedUpdate, parse_update
from models.approvals import Approval
from models.automations.recurrence import local
from models.automations.tables import Automation, Occurrence
from models.chat.runs import Run
from models.coding.tables import Task
from models.delivery.tables import Delivery, DeliveryKind
from models.opencode.tables import HostCommand, Turn
from models.review.tables import PullReview, ReviewReply
from models.rows import ActorRow, columns_of, new_id
from models.telegram.inbox import Update
from models.telegram.types import Address, Button, Incoming, Tap
from models.text.markdown import link, literal

_OPENING = "I was restored from a backup made while"
REVIEW_CUT_OFF = f"{_OPENING} it ran."


def notices_of(unfinished: Unfinished) -> Iterator[Delivery]:
    """One notice for each piece of interrupted work. A scheduled prompt's run and occurrence share one."""
    told = set()
    for work in unfinished.work:
        if work.id not in told:
            told.add(work.id)
            yield _notice(work, *_words(work, unfinished))
    for unsent in (*unfinished.answers, *filter(lambda message: message.reader, unfinished.messages)):
        if unsent.subject_id not in told:
            what = "an answer" if unsent.kind is DeliveryKind.ANSWER else "a message"
            words = f"I was sending you {what}. If it did not arrive, tap Send again."
            yield _notice(unsent, words, SEND_AGAIN.button("Send again", unsent.id))
    for automation in unfinished.due:
        yield _notice(automation, *_skipped(automation))
    for address in dict.fromkeys(filter(None, map(_who_waits, unfinished.updates))):
        text = f"{_OPENING} a message or tap from this chat was waiting. If it got no reply, send it again."
        yield Delivery(
            **address.model_dump(), key=f"restored:{new_id()}", kind=DeliveryKind.CONTROL, text=text
        )


def _skipped(automation: Automation) -> tuple[str, Button]:
    assert automation.next_at, "it is due"
    missed = last_time_of(automation)
    since = f"{'on' if missed else 'since'} {local(automation.next_at, automation.plan.zone)}"
    words = f"this was still to come: {title(automation.plan)}. It fell due {since}."
    words += " If it did not arrive, tap Run now."
    if missed:
        return literal(words), Button(label="Run now", data=f"{RUN_MISSED}:{missed.id.hex}")
    return literal(words), _run_now(automation.id)


def _run_now(automation_id: UUID) -> Button:
    return ACT.button("Run now", automation_id, "run:0")


def _who_waits(update: Update) -> Address | None:
    """The chat that awaits a reply to this update. None for group talk that was not meant for the bot."""
    with contextlib.suppress(MalformedUpdate):
        match parse_update(update.body or ""):
            case Tap() as tap:
                return tap.address
            case Incoming() as message if message.address.is_private or message.text.startswith(("/", "@")):
                return message.address
    return None


def _words(work: ActorRow, unfinished: Unfinished) -> tuple[str, Button | None]:
    match work:
        case Run():
            retry = Button(label="Retry", data=f"{RETRY}:{work.id.hex}")
            return "I worked on your request. If you got no answer, tap Retry.", retry
        case Task():
            advice = "It is paused. Look at GitHub, and if it was not finished, tap Retry."
            words = f"I worked on the task **{literal(work.title)}**. {advice}"
            return words, tasks.button("Retry", tasks.RETRY, work)
        case PullReview() | ReviewReply():
            pull = unfinished.pulls[work.pull_id]
            what = "reviewed" if isinstance(work, PullReview) else "answered a comment on"
            which = link(f"pull request #{pull.number}", pull.url)
            return f"I {what} {which}. If the result is not on GitHub, ask again.", None
        case Turn() if not work.from_terminal:
            words = "OpenCode had your message. If you got no answer, Retry sends it again."
            return words, ButtonKind.RETRY.button("Retry", work.id)
        case Turn():
            return "OpenCode was working. Its answer is in your terminal.", None
        case HostCommand():
            return "I carried out your command. If you got no reply, send it again.", None
        case Occurrence() if work.automation_id:
            words = "an automation was running. If its message did not arrive, see /automations."
            return words, None if work.events else _run_now(work.automation_id)
        case Occurrence():
            return "I wrote your recap. If it did not arrive, send /recap again.", None
        case Approval():
            return "I carried out what you approved. See whether it was done before you ask again.", None
    return "I worked for you. If you got no result, ask again.", None


def _notice(about: ActorRow | Delivery, words: str, button: Button | None) -> Delivery:
    reader = about.reader if isinstance(about, Delivery) else about.actor
    return Delivery(
        **(columns_of(reader) if reader else about.address.model_dump()),
        key=f"restored:{new_id()}",
        kind=DeliveryKind.CONTROL,
        text=f"{_OPENING} {words}",
        keyboard=((button,),) if button else (),
        subject_id=about.id,
        reply_to=getattr(about, "reply_to", None),
    )
