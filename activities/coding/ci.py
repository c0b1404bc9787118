"""Gives Codex the failed GitHub checks of the commit that it works on, with their log excerpts."""

import contextlib

from activities.coding import tasks
from activities.coding.attempt import TaskAttempt
from activities.coding.prompts import prompt
from activities.repositories.access import RepositoryAccess
from infra.github.ci import failed_checks
from models.coding.tables import Voice
from models.failures import Refused
from models.text.markdown import block

_MOST_CHECKS = 8


async def note_failed_checks(hold: TaskAttempt, reach: RepositoryAccess) -> None:
    """Adds the commit's failed GitHub checks to the task's journal, each once. Called before each turn."""
    commit, failures = str(hold.task.base_commit), []
    with contextlib.suppress(Refused):  # a token that cannot read checks does not stop a task
        failures = await failed_checks(reach.session, reach.info.full_name, commit)
    for failure in failures[:_MOST_CHECKS]:
        told = prompt("failed_check", commit=commit[:12], report=block(hold.secrets.masked(failure.report)))
        async with hold.editing() as (tx, task):
            await tasks.note(tx, task, f"ci:{commit}:{failure.check.id}", Voice.REPODESK, told)
