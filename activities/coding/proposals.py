"""How a task starts: proposed by the assistant, /task or GitHub, and then approved or directly ordered."""

import re

from activities.approvals.action import Action, Done, Verdict
from activities.approvals.admins import approving_admin
from activities.approvals.cards import propose, withdraw
from activities.chat.questions import context_of
from activities.coding import attachments, tasks
from activities.coding.authorization import access_as_writer
from activities.coding.drafts import LONGEST_TEXT as LONGEST_TEXT
from activities.coding.drafts import TaskArguments as TaskArguments
from activities.coding.drafts import already_running, with_files
from activities.coding.drafts import draft as draft
from activities.coding.policy_changes import POLICY_CHANGED, START_TASK, adopt_rules
from activities.coding.proposal_texts import describe, requirements
from activities.desk import Desk
from activities.repositories.arguments import named_repository
from activities.tools.tool import ToolUse, tool
from activities.update_context import Deferred, MessageContext
from infra.db import coding, pieces
from infra.db.database import Tx
from models.access import Actor
from models.approvals import Approval
from models.chat.threads import Message
from models.coding.policy import Rules
from models.coding.requests import NewTask as NewTask
from models.coding.tables import Stage, Task, Voice, branch_name, is_direct_request
from models.failures import Problem
from models.github.content import PullRequest
from models.repositories import Repository
from models.rows import columns_of
from models.text.markdown import block, literal
from models.text.shorten import cut, cut_line, paragraphs

_NUMBER = re.compile(r"(?:#|issues/|pull/|pr ?#?)(\d{1,9})\b(?:/files|/checks|#[\w-]+)?[/:]?", re.IGNORECASE)
_BRANCH = re.compile(r"(?:(?<!\S)from:\s*|^tree/)[`'\"]?([^\s`'\"]{1,255})[`'\"]?", re.IGNORECASE)
_USAGE = (
    "Say what to change, as in: /task fix the rounding in the cart. Or name an issue or a pull request: "
    "/task #12. To start from another branch, begin with from:BRANCH."
)


@tool
async def propose_task(use: ToolUse, wanted: TaskArguments) -> str:
    """Proposes that Codex change a repository's code in a pull request. Use it when the person asks for a
    change. Their attachments go with it."""
    run = use.run
    async with use.desk.db.transaction() as tx:
        question = await tx.get_one(Message, run.question_id)
        sent = [piece.attachment for piece in await pieces.of_question(tx, question.id) if piece.attachment]
    new, rules = await draft(use.desk, run.actor, wanted, words=question.text, reply_to=run.reply_to)
    # Only the person's own message can be an order, and then nothing that a model wrote goes with it.
    typed_now = question.telegram_id is not None and run.retry_of is None and run.step == 0
    is_plain = not (wanted.issue or wanted.branch)
    direct = rules.start_directly and typed_now and is_plain and is_direct_request(question.text)
    async with use.desk.db.transaction() as tx:
        if direct:
            words = cut(question.text, LONGEST_TEXT)
            own = new.model_copy(update={"title": _title(words), "body": words, "words": ""})
            await start(use.desk, tx, f"run:{run.id}", run.actor, with_files(own, sent))
            return "The task has started, as this repository's policy allows. The person sees its card."
        new = with_files(new, sent, question.context)
        await propose(use.desk, tx, use.key, run.actor, START, new, subject_id=run.id, reply_to=run.reply_to)
    return "The person now sees the proposal with Approve and Reject. Nothing has started yet."


async def task_command(said: MessageContext) -> None:
    """/task [owner/name] [#issue or #pull] [from:branch] what to change"""
    if not said.unhurried:
        attachments.expect_album(said)
        raise Deferred
    repository, text = await named_repository(said)
    if repository:  # its name can be followed by the address of its issue or pull request
        text = re.sub(rf"(?i)^https?://[^/\s]+/{re.escape(repository.full_name)}/", "", text)
    number, branch, text = _parse(text)
    if not (text or number):
        raise Problem(_USAGE)
    wanted = TaskArguments(
        repo=repository.full_name if repository else "",
        title=_title(text) or f"#{number}",
        body=cut(text, LONGEST_TEXT),
        issue=number,
        branch=branch,
    )
    words = said.words if said.words != said.argument else ""  # it has the links behind words
    new, rules = await draft(said.desk, said.actor, wanted, words=words, reply_to=said.reply_to)
    new = with_files(new, await attachments.sent_with(said), await context_of(said))
    await _start_or_propose(said.desk, said.tx, said.key, said.actor, new, rules)


async def propose_on_pull(
    desk: Desk,
    tx: Tx,
    key: str,
    actor: Actor,
    repo: str,
    number: int,
    request: str,
    reply_to: int | None = None,
) -> None:
    """For a Fix button: a task on the pull request's branch, which is given its failed checks."""
    wanted = TaskArguments(repo=repo, title=f"#{number}", body=cut(request, LONGEST_TEXT), issue=number)
    await _start_or_propose(desk, tx, key, actor, *await draft(desk, actor, wanted, reply_to=reply_to))


async def propose_ci_fix(
    desk: Desk,
    tx: Tx,
    key: str,
    actor: Actor,
    repository: Repository,
    *,
    sha: str,
    branch: str | None,
    pull: PullRequest | None,
    failures: str,
    reply_to: int | None = None,
) -> None:
    """For a failed check's Fix button: a task on its pull request, or a new one against its branch."""
    request = f"Fix the checks that failed on {sha[:7]}."
    if pull:
        return await propose_on_pull(
            desk, tx, key, actor, repository.full_name, pull.number, request, reply_to
        )
    wanted = TaskArguments(repo=repository.full_name, title=request.rstrip("."), body=request, branch=branch)
    new, rules = await draft(desk, actor, wanted, reply_to=reply_to)
    return await _start_or_propose(desk, tx, key, actor, with_files(new, (), block(failures)), rules)


async def add_to_proposal(said: MessageContext, approval: Approval) -> None:
    """Adds a reply to a pending proposal. An approval binds exact content, so a new card replaces it."""
    if said.sender.id != approval.user_id:
        raise Problem("That task has not started, and only the person who asked can add to it.")
    new = NewTask.model_validate_json(approval.payload)
    words = "" if said.message.forwarded else said.words
    new = new.model_copy(update={"words": cut(paragraphs(new.words, words), 2 * LONGEST_TEXT)})
    sent = [said.message.attachment] if said.message.attachment else []
    new = with_files(new, sent, await context_of(said) if said.message.forwarded else "")
    await withdraw(said.desk, said.tx, approval, "Replaced by a new card, which includes the reply.")
    await propose(
        said.desk,
        said.tx,
        said.key,
        said.actor,
        START,
        new,
        subject_id=approval.subject_id,
        reply_to=new.reply_to,
    )


async def start(desk: Desk, tx: Tx, key: str, actor: Actor, new: NewTask) -> None:
    """Creates the task and starts it. A second call with the same key does nothing."""
    if await coding.by_key(tx, key):
        return
    if (rules := new.proposed_rules) and not await adopt_rules(tx, actor, new.repository_id, rules):
        raise Problem(POLICY_CHANGED)
    if new.onto and await _give_to_running_task(desk, tx, key, actor, new):
        return
    task = Task(
        **columns_of(actor),
        key=key,
        repository_id=new.repository_id,
        title=new.title,
        body=new.body,
        base_branch=new.base_branch,
        branch="",
        reply_to=new.reply_to,
        is_trial=new.is_trial,
        opened=bool(new.issue or new.onto or new.is_trial),
    )
    task.branch = branch_name(task.title, task.id)
    if new.issue:
        task.issue_number, task.issue_url = new.issue.number, new.issue.url
    if new.onto:
        task.pull, task.branch, task.start_commit = new.onto.pull, new.onto.branch, new.onto.base_commit
    task.stage = Stage.PREPARING if task.opened else Stage.OPENING
    if stored := await tx.insert_new(task):
        await tasks.begin(desk, tx, stored, requirements(new), new.attachments)
    elif new.issue and not await coding.by_key(tx, key):
        raise already_running(new.issue.number)


async def _start_or_propose(desk: Desk, tx: Tx, key: str, actor: Actor, new: NewTask, rules: Rules) -> None:
    if rules.start_directly:
        await start(desk, tx, key, actor, new)
    else:
        await propose(desk, tx, key, actor, START, new, reply_to=new.reply_to)


async def _give_to_running_task(desk: Desk, tx: Tx, key: str, actor: Actor, new: NewTask) -> bool:
    """A pull request has one task at a time, so a second request becomes an input of the first."""
    open_tasks = await coding.open_in_repository(tx, new.repository_id)
    other = next((task for task in open_tasks if new.onto and task.branch == new.onto.branch), None)
    if (task := other and await tx.lock(Task, other.id)) is None or task.ended_at:
        return False
    if task.fix_of:
        raise Problem("A fix is already under way on this pull request.")
    text, files = requirements(new), new.attachments
    await tasks.note(
        tx, task, key, Voice.PERSON, text, author="A teammate", user_id=actor.user_id, attachments=files
    )
    await tasks.take_up(desk, tx, task)
    news = f"That pull request already has a task, which gets this next: {literal(task.title)}"
    await desk.outbox.post(tx, f"{key}:passed", actor, news, reply_to=new.reply_to, subject_id=task.id)
    return True


def _parse(text: str) -> tuple[int | None, str | None, str]:
    """The number and the branch that open a request, in either order, and the rest of it."""
    number, branch = None, None
    while True:
        if number is None and (found := _NUMBER.match(text)):
            number = int(found[1])
        elif branch is None and (found := _BRANCH.match(text)):
            branch = found[1].rstrip(",:/")
        else:
            return number, branch, text
        text = text[found.end() :].strip()


def _title(text: str) -> str:
    return cut_line(text.strip().partition("\n")[0], 80)


async def _start_approved(desk: Desk, approval: Approval, new: NewTask) -> Verdict:
    async def commit(tx: Tx) -> None:
        if new.policy and new.policy.public_network:
            await approving_admin(tx, approval)
        await start(desk, tx, f"approval:{approval.id}", approval.actor, new)

    await access_as_writer(desk, approval.actor, new.repository_id)
    return Done(None, commit)


START = Action(START_TASK, NewTask, describe, _start_approved)
