"""Reviews from Telegram: asked for in words or by /review, and started only once they are approved."""

import re

from pydantic import Field

from activities.access.audit import audit
from activities.approvals.action import Action, Card, Done, Verdict
from activities.approvals.cards import propose
from activities.coding.conversation import tapped_task
from activities.coding.host import require_host
from activities.coding.metering import require_model
from activities.desk import Desk
from activities.repositories.access import RepositoryAccess, access_repository
from activities.repositories.arguments import named_repository
from activities.repositories.errors import problem_of
from activities.review import queue, texts
from activities.tools.tool import ToolUse, tool
from activities.update_context import CallbackContext, MessageContext
from infra.db import reviews
from infra.db.database import Tx
from infra.github.pulls import get_pull
from models.access import Actor
from models.approvals import Approval
from models.failures import CallFailed, Problem
from models.frozen import Frozen
from models.github.content import PullRequest
from models.github.types import Permission
from models.providers.tables import Purpose
from models.repositories import Repository
from models.review.policy import ReviewPolicy, ReviewRules
from models.review.tables import Trigger
from models.text.markdown import code, literal

_NUMBER = re.compile(r"(?:pr\s*|pull/)?#?([1-9]\d{0,8})(?:[/#?]\S*)?", re.IGNORECASE)
_USAGE = "Write /review [owner/name] and a pull request's number, or on or off for automatic reviews."


class ReviewArguments(Frozen):
    repo: str = Field(description="owner/name")
    number: int = Field(gt=0, lt=2**31, description="of the pull request")


class ProposedReview(ReviewArguments):
    title: str  # from GitHub, so that the person sees what would be reviewed


@tool
async def propose_review(use: ToolUse, wanted: ReviewArguments) -> str:
    """Offers to review a pull request and post the findings on GitHub. It starts only on approval."""
    run, proposal = use.run, await _draft(use.desk, use.run.actor, wanted)
    async with use.desk.db.transaction() as tx:
        await propose(
            use.desk, tx, use.key, run.actor, START, proposal, subject_id=run.id, reply_to=run.reply_to
        )
    return "The person now sees the proposal with Approve and Reject. The review has not started yet."


async def command(said: MessageContext) -> None:
    named, rest = await named_repository(said)
    name, rest = named.full_name if named else "", rest.strip()
    if rest.lower() in {"on", "off"}:
        await _switch(said, name, automatic=rest.lower() == "on")
    elif number := _NUMBER.fullmatch(rest):
        proposal = await _draft(said.desk, said.actor, ReviewArguments(repo=name, number=int(number[1])))
        await propose(said.desk, said.tx, said.key, said.actor, START, proposal, reply_to=said.reply_to)
    else:
        raise Problem(_USAGE)


async def review_task(tapped: CallbackContext) -> str:
    """The button under a task's result."""
    if (task := await tapped_task(tapped)).pull is None:
        return "The task has no pull request yet."
    repository = await tapped.tx.get_one(Repository, task.repository_id)
    wanted = ReviewArguments(repo=repository.full_name, number=task.pull.number)
    await propose(
        tapped.desk,
        tapped.tx,
        tapped.key,
        tapped.actor,
        START,
        await _draft(tapped.desk, tapped.actor, wanted),
    )
    return ""


async def status(said: MessageContext) -> list[str]:
    waiting = await reviews.open_in_chat(said.tx, said.actor.workspace_id, said.address.chat_id)
    return [texts.chat_note(pull, review, ()) for review, pull in waiting if review.trigger is Trigger.CHAT]


async def _switch(said: MessageContext, name: str, *, automatic: bool) -> None:
    if not said.by_admin or said.message.forwarded:
        raise Problem("Only an admin of the workspace can change a policy.")
    repository = (await access_repository(said.desk, said.actor, name, needs=Permission.WRITE)).repository
    if automatic:
        await _require_host_and_model(said.desk, said.actor)
    row = ReviewPolicy(workspace_id=repository.workspace_id, repository_id=repository.id, rules=ReviewRules())
    policy = await said.tx.insert_new(row) or await reviews.lock_policy(said.tx, repository.id)
    policy.rules = policy.rules.model_copy(update={"automatic": automatic})
    policy.version += 1
    audit(said.tx, said.actor, "review_policy.changed", policy, rules=policy.rules)
    await said.reply(f"Automatic reviews of {code(repository.full_name)} are {'on' if automatic else 'off'}.")


async def _draft(desk: Desk, actor: Actor, wanted: ReviewArguments) -> ProposedReview:
    reach, current = await _read(desk, actor, wanted)
    await _require_host_and_model(desk, actor)
    return ProposedReview(repo=reach.repository.full_name, number=current.number, title=current.title)


async def _require_host_and_model(desk: Desk, actor: Actor) -> None:
    await require_host(desk)
    await require_model(desk, actor, Purpose.REVIEW)


async def _read(desk: Desk, actor: Actor, wanted: ReviewArguments) -> tuple[RepositoryAccess, PullRequest]:
    reach = await access_repository(desk, actor, wanted.repo)
    try:
        current = await get_pull(reach.session, reach.info.full_name, wanted.number)
    except CallFailed as failure:
        raise problem_of(failure, f"Pull request #{wanted.number} cannot be read") from None
    if current.state != "open":
        raise Problem(f"Pull request #{wanted.number} is closed, so I will not review it.")
    return reach, current


def _describe(wanted: ProposedReview) -> Card:
    which = f"{code(f'{wanted.repo}#{wanted.number}')}: {literal(wanted.title)}"
    return Card("Review this pull request?", f"{which}\n\nThe findings will be posted on GitHub.")


async def _start(desk: Desk, approval: Approval, wanted: ProposedReview) -> Verdict:
    reach, current = await _read(desk, approval.actor, wanted)

    async def commit(tx: Tx) -> None:
        pull = await queue.open_pull(tx, reach.repository, current)
        asking = queue.ReviewRequest(f"approval:{approval.id}", approval.actor, Trigger.CHAT)
        if not await queue.enqueue(desk, tx, pull, current.head.sha, asking):
            note = f"That commit is already being reviewed. The result will be on GitHub: {literal(pull.url)}"
            await desk.outbox.post(tx, f"{asking.key}:running", approval.actor, note)

    return Done(None, commit)


START = Action("start_review", ProposedReview, _describe, _start)
