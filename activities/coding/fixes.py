"""Starts a fix: a task on someone's pull request. It pushes only a checked commit, onto the head it saw."""

from activities.coding import tasks
from activities.desk import Desk
from infra.db import coding
from infra.db.database import Tx
from models.access import Actor
from models.coding.tables import Stage, Task
from models.failures import Problem
from models.github.content import PullRequest
from models.repositories import Repository
from models.rows import columns_of
from models.text.shorten import cut, cut_line


async def start_fix(
    desk: Desk, tx: Tx, key: str, actor: Actor, repository: Repository, pull: PullRequest, request: str
) -> None:
    """Starts a task that fixes a pull request.

    Does nothing on a task's own pull request, where the same comment is already an input.
    """
    for other in await coding.open_in_repository(tx, repository.id):
        if other.pull and other.pull.number == pull.number:
            if other.fix_of and other.key != key:
                raise Problem("A fix is already under way on this pull request.")
            return
    if pull.is_from_fork or (repository.info and pull.head.ref == repository.info.default_branch):
        raise Problem("I push neither to a fork nor to the default branch.")
    if not (await coding.rules(tx, repository.id)).checks:
        raise Problem("A fix is pushed only after checks pass, and this repository's policy names none.")
    task = Task(
        **columns_of(actor),
        key=key,
        repository_id=repository.id,
        title=cut_line(f"Fix on #{pull.number}: {pull.title}", 256),
        body="",
        base_branch=pull.base.ref,
        branch=pull.head.ref,
        pull=pull.published,
        fix_of=pull.head.sha,
        opened=True,
        stage=Stage.PREPARING,
    )
    if stored := await tx.insert_new(task):
        await tasks.begin(desk, tx, stored, f"# {task.title}\n\n{cut(request, 30_000)}")
