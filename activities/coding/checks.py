"""The check stage: runs the policy's checks on exactly the stored patch, whatever Codex says of them."""

from collections.abc import Sequence

from activities.coding import tasks, texts
from activities.coding.attempt import TaskAttempt
from activities.coding.prompts import prompt
from activities.coding.set_up import NOT_SET_UP
from infra.db import coding
from infra.sandbox.folder import WorkFolder
from models.coding.manifests import unaffected_commands
from models.coding.tables import CheckResult, Stage, Voice
from models.rows import now
from models.text.markdown import block, code, literal
from models.text.shorten import paragraphs

_OUTPUT_FOR_CODEX = 6000
_OUTPUT_IN_CHAT = 1200


async def check(hold: TaskAttempt, folder: WorkFolder) -> None:
    async with hold.editing() as (tx, task):
        base, patch = str(task.base_commit), await coding.patch(tx, task.id)
    skipped: Sequence[str] = ()
    if hold.rules.checks:
        await hold.equip(folder)
        await folder.reset(base, patch)
    if hold.rules.only_changed and patch:
        changes = await folder.origin.changes(base, await folder.origin.tree_with(base, patch))
        skipped = unaffected_commands(hold.rules.checks, [change.path for change in changes])
    ran = await _run(hold, folder, [command for command in hold.rules.checks if command not in skipped])
    if task.is_trial:
        return await _report_trial(hold, ran)
    broken_before = await _failing_on_base(hold, folder, list(ran))
    results = {
        result.command: result.model_copy(update={"fails_on_base": result.command in broken_before})
        for result in ran
    }
    failures = [
        f"$ {result.command}\n({result.failure})\n{block(output[-_OUTPUT_FOR_CODEX:])}"
        for result, output in ran.items()
        if result.failure and result.command not in broken_before
    ]
    async with hold.editing() as (tx, task):
        task.checks = tuple(results.get(c) or CheckResult(command=c, skipped=True) for c in hold.rules.checks)
        task.checked_at = now()
        if failures and task.repairs < hold.rules.repairs:
            task.repairs += 1
            told = prompt("repair", failures="\n\n".join(failures))
            await tasks.note(tx, task, f"checks:{task.moves}", Voice.REPODESK, told)
        return await hold.move_on(tx)


async def _run(hold: TaskAttempt, folder: WorkFolder, commands: Sequence[str]) -> dict[CheckResult, str]:
    """Runs the check commands, and returns each result with its output."""
    ran = {}
    for command in dict.fromkeys(commands):
        await hold.step(f"$ {command}")
        done = await folder.run(command)
        ran[CheckResult(command=command, failure=done.failure)] = hold.secrets.masked(done.text)
    return ran


async def _failing_on_base(hold: TaskAttempt, folder: WorkFolder, results: Sequence[CheckResult]) -> set[str]:
    """Of the failed checks, those that fail without the change too. Each is tried there once for a task."""
    task, failed = hold.task, [result.command for result in results if result.failure]
    if not (failed and task.start_commit and await folder.origin.has(task.start_commit)):
        return set()
    known = {result.command: result for result in task.base_checks}
    if not known.keys() >= set(failed):
        commands = [result.command for result in results]
        await hold.step(f"Trying the same on {task.base_branch}")
        await folder.reset(task.start_commit)
        needed = commands[: commands.index(failed[-1]) + 1]  # an earlier one may build what it uses
        known |= {result.command: result for result in await _run(hold, folder, needed)}
        async with hold.editing() as (_, task):
            task.base_checks = tuple(known.values())
    return {command for command in failed if known[command].failure}


async def _report_trial(hold: TaskAttempt, ran: dict[CheckResult, str]) -> None:
    outputs = [
        f"{code(result.command)}:\n{block(output[-_OUTPUT_IN_CHAT:])}"
        for result, output in ran.items()
        if result.failure and output
    ]
    has_failed = any(result.failure for result in ran)
    async with hold.editing() as (tx, task):
        entries = await coding.entries(tx, task.id)
        partly = " only in part" * any(entry.key.startswith(NOT_SET_UP) for entry in entries)
        news = paragraphs(
            f"**Set-up works{partly} on {literal(task.base_branch)}**, at {str(task.base_commit)[:7]}.",
            texts.checks_text(list(ran)),
            *outputs[:5],
            "A task reports a check that already fails here, and does not ask Codex to repair it."
            * has_failed,
        )
        await tasks.move(hold.desk, tx, task, Stage.FINISHED, news)
