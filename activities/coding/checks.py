"""The check stage: runs the policy's checks on exactly the stored patch, whatever Codex says of them."""

from activities.coding import tasks
from activities.coding.attempt import TaskAttempt
from activities.coding.prompts import prompt
from infra.db import coding
from infra.sandbox.folder import WorkFolder
from models.coding.tables import CheckResult, Voice
from models.rows import now
from models.text.markdown import block

_OUTPUT_FOR_CODEX = 6000


async def check(hold: TaskAttempt, folder: WorkFolder) -> None:
    results, failures = [], []
    if hold.rules.checks:
        async with hold.editing() as (tx, task):
            patch = await coding.patch(tx, task.id)
        await folder.reset(str(task.base_commit), patch)
    for command in hold.rules.checks:
        await hold.step(f"$ {command}")
        done = await folder.run(command)
        results.append(CheckResult(command=command, failure=done.failure))
        if done.failure:
            failures.append(f"$ {command}\n({done.failure})\n{block(done.text[-_OUTPUT_FOR_CODEX:])}")
    async with hold.editing() as (tx, task):
        task.checks, task.checked_at = tuple(results), now()
        if failures and task.repairs < hold.rules.repairs:
            task.repairs += 1
            told = prompt("repair", failures="\n\n".join(failures))
            await tasks.note(tx, task, f"checks:{task.moves}", Voice.REPODESK, told)
        await hold.move_on(tx)
