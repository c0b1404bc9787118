"""How a task starts: proposed by the assistant, /task or GitHub, and then approved or directly ordered."""

import re
from typing import Annotated
from uuid import UUID

from pydantic import Field, StringConstraints

from activities.approvals.action import Action, Card, Done, Verdict
from activities.approvals.cards import propose
from activities.coding import tasks
from activities.coding.authorization import access_as_writer
from activities.coding.host import require_host
from activities.coding.metering import require_model
from activities.coding.texts import commands_text
from activities.desk import Desk
from activities.repositories.access import RepositoryAccess
from activities.repositories.arguments import named_repository
from activities.repositories.errors import explain
from activities.tools.tool import ToolUse, tool
from activities.update_context import MessageContext
from infra.db import coding
from infra.db.database import Tx
from infra.github.issues import get_issue
from infra.github.repositories import get_repository
from models.access import Actor
from models.approvals import Approval
from models.chat.threads import Message
from models.coding.detection import TELLING_FILES, Commands, propose_commands
from models.coding.policy import CodingPolicy, Rules
from models.coding.tables import Stage, Task, branch_name, is_direct_request
from models.failures import CallFailed, Problem
from models.frozen import Frozen
from models.github.types import Published
from models.rows import columns_of
from models.text.markdown import code, link, literal, quote
from models.text.shorten import cut, cut_line

LONGEST_TEXT = 12_000
_LARGEST_TELLING_FILE = 256 * 1024
_ISSUE = re.compile(r"(?:#|issues/)(\d{1,9})\b[/:]?")


class TaskArguments(Frozen):
    repo: str = Field(description="owner/name")
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
    body: str = Field("", max_length=LONGEST_TEXT, description="The requirements, complete, in Markdown")
    issue: int | None = Field(None, ge=0, lt=2**31, description="The number of an existing issue to solve")


class NewTask(Frozen):
    """All that an approval binds."""

    repository_id: UUID
    repo: str
    base_branch: str
    title: str
    body: str
    words: str = ""  # what the person wrote, which goes to Codex and not to GitHub
    issue: Published | None = None
    issue_text: str = ""
    commands: Commands | None = None  # for a repository that has no policy yet
    no_registries: bool = False
    reply_to: int | None = None


@tool
async def propose_task(use: ToolUse, wanted: TaskArguments) -> str:
    """Proposes that Codex change a repository's code and open a draft pull request. Use it when the person
    asks for a change. A new issue is opened for it, unless you name one."""
    run = use.run
    async with use.desk.db.transaction() as tx:
        question = await tx.get_one(Message, run.question_id)
    new, rules = await draft(use.desk, run.actor, wanted, words=question.text, reply_to=run.reply_to)
    # Only the person's own message can be an order, and then nothing that a model wrote goes with it.
    typed_now = question.telegram_id is not None and run.retry_of is None and run.step == 0
    direct = rules.start_directly and typed_now and not new.issue and is_direct_request(question.text)
    async with use.desk.db.transaction() as tx:
        if direct:
            words = cut(question.text, LONGEST_TEXT)
            own = new.model_copy(update={"title": _title(words), "body": words, "words": ""})
            await start(use.desk, tx, f"run:{run.id}", run.actor, own)
            return "The task has started, as this repository's policy allows. The person sees its card."
        await propose(use.desk, tx, use.key, run.actor, START, new, subject_id=run.id, reply_to=run.reply_to)
    return "The person now sees the proposal with Approve and Reject. Nothing has started yet."


async def task_command(said: MessageContext) -> None:
    """/task [owner/name] [#issue] what to change"""
    repository, text = await named_repository(said)
    repo, issue = repository.full_name if repository else "", None
    if found := _ISSUE.match(text):
        issue, text = int(found[1]), text[found.end() :].strip()
    if not (text or issue):
        raise Problem(
            "Say what to change, as in: /task fix the rounding in the cart. Or name an issue: /task #12."
        )
    wanted = TaskArguments(
        repo=repo, title=_title(text) or f"#{issue}", body=cut(text, LONGEST_TEXT), issue=issue
    )
    new, rules = await draft(said.desk, said.actor, wanted, reply_to=said.reply_to)
    if rules.start_directly and not said.message.forwarded:
        await start(said.desk, said.tx, said.key, said.actor, new)
    else:
        await propose(said.desk, said.tx, said.key, said.actor, START, new, reply_to=said.reply_to)


async def draft(
    desk: Desk, actor: Actor, wanted: TaskArguments, *, words: str = "", reply_to: int | None = None
) -> tuple[NewTask, Rules]:
    """Raises `Problem`, with the fix, if the task could not run."""
    reach = await access_as_writer(desk, actor, wanted.repo)
    host = await require_host(desk)
    await require_model(desk, actor)
    async with desk.db.transaction() as tx:
        policy = await coding.policy(tx, reach.repository.id)
        open_tasks = await coding.open_in_repository(tx, reach.repository.id)
    if wanted.issue and any(task.issue_number == wanted.issue for task in open_tasks):
        raise _already_running(wanted.issue)
    try:
        info = await get_repository(reach.session, reach.info.full_name)
        issue = await get_issue(reach.session, info.full_name, wanted.issue) if wanted.issue else None
    except CallFailed as failure:
        about = f"Issue #{wanted.issue} of " if wanted.issue else ""
        raise Problem(f"{about}{reach.info.full_name} cannot be read: {explain(failure.cause)}.") from None
    if issue and (issue.is_pull or issue.state != "open"):
        raise Problem(f"#{issue.number} is not an open issue.")
    commands = None if policy else await _commands_from_files(desk, reach)
    new = NewTask(
        repository_id=reach.repository.id,
        repo=info.full_name,
        base_branch=info.default_branch,
        title=cut_line(issue.title if issue else wanted.title, 256),
        body=wanted.body,
        words="" if words == wanted.body else cut(words, LONGEST_TEXT),
        issue=issue.published if issue else None,
        issue_text=cut(issue.body, LONGEST_TEXT) if issue else "",
        commands=commands,
        no_registries=bool(commands and commands.setup) and not host.has_registries,
        reply_to=reply_to,
    )
    return new, policy.rules if policy else Rules()


async def start(desk: Desk, tx: Tx, key: str, actor: Actor, new: NewTask) -> None:
    """A second start under the same key does nothing."""
    if new.commands:
        rules = Rules(setup=new.commands.setup, checks=new.commands.checks)
        await tx.insert_new(
            CodingPolicy(workspace_id=actor.workspace_id, repository_id=new.repository_id, rules=rules)
        )
    task = Task(
        **columns_of(actor),
        key=key,
        repository_id=new.repository_id,
        title=new.title,
        body=new.body,
        base_branch=new.base_branch,
        branch="",
        reply_to=new.reply_to,
    )
    task.branch = branch_name(task.title, task.id)
    if new.issue:
        task.issue_number, task.issue_url, task.opened = new.issue.number, new.issue.url, True
    task.stage = Stage.PREPARING if new.issue else Stage.OPENING
    if stored := await tx.insert_new(task):
        await tasks.begin(desk, tx, stored, _requirements(new))
    elif new.issue and not await coding.by_key(tx, key):
        raise _already_running(new.issue.number)


def _requirements(new: NewTask) -> str:
    parts = [f"# {new.title}", new.body]
    parts += [f"The issue says:\n{new.issue_text}"] if new.issue_text else []
    parts += [f"In my own words:\n{new.words}"] if new.words else []
    return "\n\n".join(filter(None, parts))


async def _commands_from_files(desk: Desk, reach: RepositoryAccess) -> Commands:
    head = await desk.mirrors.head(reach.mirror_key, reach.remote)
    tree = (await desk.mirrors.snapshot(reach.mirror_key, reach.remote, head)).tree
    telling = [
        entry for entry in tree.files if entry.path in TELLING_FILES and entry.size < _LARGEST_TELLING_FILE
    ]
    texts = {entry.path: (await tree.content(entry)).decode("utf-8-sig", "replace") for entry in telling}
    return propose_commands(tree.entries, texts)


def _title(text: str) -> str:
    return cut_line(text.strip().partition("\n")[0], 80)


def _already_running(issue: int) -> Problem:
    return Problem(f"Issue #{issue} already has a task. Reply to its card, or cancel it first.")


def _describe(new: NewTask) -> Card:
    issue = link(f"#{new.issue.number}", new.issue.url) if new.issue else "a new one"
    facts = [f"Repository: {code(new.repo)}, from {code(new.base_branch)}", f"Title: {literal(new.title)}"]
    parts = ["\n".join([*facts, f"Issue: {issue}"])]
    for label, text in (("", new.body), ("The issue says:\n", new.issue_text), ("Your words:\n", new.words)):
        parts += [label + quote(text)] if text.strip() else []
    if new.commands:
        parts.append(f"It has no policy yet. Approving saves these commands:\n{commands_text(new.commands)}")
    if new.no_registries:
        parts.append(
            "Set-up can download nothing until the operator names registries in `CODING_REGISTRIES`."
        )
    return Card("Start this task?", "\n\n".join(parts))


async def _start_approved(desk: Desk, approval: Approval, new: NewTask) -> Verdict:
    await access_as_writer(desk, approval.actor, new.repository_id)
    return Done(None, lambda tx: start(desk, tx, f"approval:{approval.id}", approval.actor, new))


START = Action("start_task", NewTask, _describe, _start_approved)
