"""Notices about work that a restore interrupted. The old installation may have finished it since."""

from collections.abc import Iterator

from activities.chat.outcome import RETRY
from activities.coding import tasks
from activities.delivery.unconfirmed import SEND_AGAIN
from activities.opencode.buttons import ButtonKind
from infra.db.restore import Unfinished
from models.approvals import Approval
from models.automations.tables import Occurrence
from models.chat.runs import Run
from models.coding.tables import Task
from models.delivery.tables import Delivery, DeliveryKind
from models.opencode.tables import HostCommand, Turn
from models.review.tables import PullReview, ReviewReply
from models.rows import ActorRow, columns_of, new_id
from models.telegram.types import Button
from models.text.markdown import link, literal

_OPENING = "I was restored from a backup made while"
REVIEW_CUT_OFF = f"{_OPENING} it ran."


def notices_of(unfinished: Unfinished) -> Iterator[Delivery]:
    """One for each piece of work. A scheduled prompt is both a run and an occurrence, under one id."""
    told = set()
    for work in unfinished.work:
        if work.id not in told:
            told.add(work.id)
            yield _notice(work, *_words(work, unfinished))
    for answer in unfinished.answers:
        if answer.subject_id not in told:
            words = "I was sending you an answer. If it did not arrive, tap Send again."
            yield _notice(answer, words, SEND_AGAIN.button("Send again", answer.id))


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
            return "an automation was running. If its message did not arrive, see /automations.", None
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
