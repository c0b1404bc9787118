"""A task's issue and pull request: each is made once, and merging or closing ends the task."""

from functools import partial

from activities.coding import tasks, texts
from activities.coding.attempt import TaskAttempt
from activities.coding.authorization import access_for_task
from activities.coding.writes import value_of, write_once, write_until_there
from activities.desk import Desk
from activities.repositories.access import RepositoryAccess
from activities.repositories.errors import explain
from infra.db.database import Tx
from infra.github.comments import create_comment, find_comment
from infra.github.issues import create_issue, find_issue
from infra.github.pulls import create_pull, find_pull, get_pull
from models.coding.tables import Result, Stage, Task
from models.effects import EffectKind, Outcome, Rejected, Released, Succeeded
from models.failures import Refused
from models.github.types import GitHubCause, Published, Scope, marker
from models.text.markdown import link, literal


async def open_issue(hold: TaskAttempt) -> None:
    """Opens the task's issue. If GitHub refuses it or does not confirm it, the task goes on without one."""
    outcome = await _issue(hold)
    if isinstance(outcome, Released):
        value_of(outcome)
    async with hold.editing() as (tx, task):
        task.opened = True
        if isinstance(outcome, Succeeded):
            task.issue_number, task.issue_url = outcome.value.number, outcome.value.url
        else:
            why = explain(outcome.cause) if isinstance(outcome, Rejected) else "GitHub did not confirm it"
            await tasks.say(hold.desk, tx, task, "no_issue", f"The task goes on without an issue: {why}.")
        await hold.move_on(tx)


async def _issue(hold: TaskAttempt) -> Outcome[Published]:
    task = hold.task
    reach = await access_for_task(hold.desk, task, Scope.WRITE_ISSUES)
    name, mark = reach.info.full_name, marker(task.id)
    create = partial(create_issue, reach.session, name, task.title, f"{task.body}\n\n{mark}")
    find = partial(find_issue, reach.session, name, mark, task.created_at)
    return await write_once(hold, "issue", EffectKind.GITHUB_ISSUE, Published, create, find)


async def open_pull(hold: TaskAttempt, result: Result) -> Published:
    task = hold.task
    reach = await access_for_task(hold.desk, task, Scope.WRITE_PULLS)
    name = reach.info.full_name
    closes = [f"Closes #{task.issue_number}."] if task.issue_number else []
    body = "\n\n".join([*closes, texts.github_report(result), marker(task.id)])
    create = partial(
        create_pull, reach.session, name, head=task.branch, base=task.base_branch, title=task.title, body=body
    )

    async def find() -> Published | None:
        pull = await find_pull(reach.session, name, task.branch)
        return pull.published if pull else None

    try:
        return await write_until_there(hold, "draft", EffectKind.PULL_REQUEST, Published, create, find)
    except Refused as refusal:
        if refusal.cause != GitHubCause.INVALID:
            raise
    # Some plans have no drafts in private repositories.
    ready = partial(create, draft=False)
    return await write_until_there(hold, "pull", EffectKind.PULL_REQUEST, Published, ready, find)


async def comment(hold: TaskAttempt, pull: Published, name: str, text: str) -> None:
    """Comments on the pull request. A failed comment is not retried, since the chat is told the same."""
    task = hold.task
    reach = await access_for_task(hold.desk, task, Scope.COMMENT)
    where, mark = (reach.session, reach.info.full_name, pull.number), marker(f"{task.id.hex}:{name}")
    create = partial(create_comment, *where, f"{text}\n\n{mark}")
    find = partial(find_comment, *where, mark)
    await write_once(hold, f"comment:{name}", EffectKind.GITHUB_COMMENT, Published, create, find)


async def end_if_closed(hold: TaskAttempt, reach: RepositoryAccess) -> bool:
    """Ends the task if its pull request is closed. It asks GitHub, in case the event was missed."""
    if hold.task.pull is None:
        return False
    pull = await get_pull(reach.session, reach.info.full_name, hold.task.pull.number)
    if pull.state == "closed":
        async with hold.editing() as (tx, task):
            await end_with_pull(hold.desk, tx, task, merged=pull.is_merged)
    return pull.state == "closed"


async def end_with_pull(desk: Desk, tx: Tx, task: Task, *, merged: bool) -> None:
    assert task.pull
    where = link(f"Pull request #{task.pull.number}", task.pull.url)
    news = f"{where} was {'merged' if merged else 'closed'}, so this task is over: {literal(task.title)}"
    if task.has_patch or task.turn_open or task.last_input > task.heard:
        news += "\n\nIts latest work was not published."
    await tasks.move(desk, tx, task, Stage.MERGED if merged else Stage.CLOSED, news)
