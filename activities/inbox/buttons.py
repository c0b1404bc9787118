"""The button for each item's next step. Whoever taps one is checked like anyone who asks in words."""

import re

from activities.changes.buttons import pull_button
from activities.ci.buttons import failure_buttons
from activities.commands.questions import ask_for
from activities.feature import Callback
from activities.repositories.buttons import tapped_repository
from activities.update_context import CallbackContext
from infra.db import inboxes
from infra.db.database import Tx
from infra.telegram.render.addresses import is_public
from models.access import Actor
from models.chat.threads import link_to
from models.github.changes import ChangeKind
from models.github.content import Issue
from models.github.inbox import Reason
from models.github.pull_status import PullStatus
from models.repositories import Repository
from models.rows import ActorRow
from models.telegram.types import Button

# By the name that travels in the button: its label, and what it asks the assistant.
_QUESTIONS = {
    "review": ("Summarize", "What does pull request {} change, and what should I look at in my review?"),
    "conflict": (
        "Resolve",
        "Pull request {} has conflicts. Find what they are, and propose a task that resolves them.",
    ),
    "changes": ("Address", "What do the reviews of pull request {} ask for? Propose a task that does it."),
    "issue": ("Plan", "What would it take to resolve issue {}?"),
}
_QUESTION_FOR = {Reason.CONFLICT: "conflict", Reason.SENT_BACK: "changes", Reason.ASSIGNED: "issue"}
_DETAIL = re.compile(rf"({'|'.join(_QUESTIONS)}):([0-9]{{1,9}})")


def next_steps(
    reason: Reason, repository: Repository, subject: PullStatus | Issue, label: str, *, may_write: bool
) -> tuple[Button, ...]:
    def ask(name: str) -> Button:
        return ASK.button(f"{_QUESTIONS[name][0]} {label}", repository.id, f"{name}:{subject.number}")

    def step(kind: ChangeKind) -> Button:
        return pull_button(kind, repository.id, subject.number, label)

    if isinstance(subject, Issue) or reason in _QUESTION_FOR:
        return (ask(_QUESTION_FOR[reason]),)
    if reason is Reason.RED:
        explain, *writes = failure_buttons(repository.id, subject.head, suffix=label)
        return (explain, *writes) if may_write else (explain,)
    if reason is Reason.REVIEW:
        can_approve = repository.allows_merging and repository.installation_id
        return (ask("review"), step(ChangeKind.APPROVE)) if can_approve else (ask("review"),)
    if may_write and subject.is_draft:
        return (step(ChangeKind.READY),)
    if may_write and (repository.allows_merging or not is_public(subject.url)):
        return (step(ChangeKind.MERGE),)
    return (Button(label=f"Open {label}", url=subject.url),) if is_public(subject.url) else ()


async def show(tx: Tx, actor: Actor, subject: ActorRow, label: str) -> tuple[Button, ...]:
    """Leads to the latest message of a card or a task. Telegram cannot link into a basic group."""
    message_id = await inboxes.last_message_about(tx, subject.id)
    if url := link_to(subject.chat_id, subject.topic_id, message_id):
        return (Button(label=label, url=url),)
    is_here = message_id and subject.chat_id == actor.address.chat_id
    return (SHOW.button(label, subject.id, str(message_id)),) if is_here else ()


async def _ask(tapped: CallbackContext) -> str:
    repository, detail = await tapped_repository(tapped)
    if not (found := _DETAIL.fullmatch(detail)):
        return "This button no longer works."
    return await ask_for(tapped, _QUESTIONS[found[1]][1].format(f"{repository.full_name}#{found[2]}"))


async def _show(tapped: CallbackContext) -> str:
    if not re.fullmatch(r"[0-9]{1,9}", message_id := tapped.argument.partition(":")[2]):
        return "This button no longer works."
    text = "Tap the quotation above to go there."
    await tapped.desk.outbox.post(tapped.tx, tapped.key, tapped.actor, text, reply_to=int(message_id))
    return ""


ASK = Callback("inbox_ask", _ask)
SHOW = Callback("inbox_show", _show)
