"""Prepare: fetch the commit and run the set-up commands. No other stage has any network."""

import contextlib

from activities.coding import tasks
from activities.coding.attempt import TaskAttempt
from activities.coding.authorization import access_for_task
from activities.coding.host import CodingHost
from activities.coding.prompts import prompt
from activities.coding.pulls import end_if_closed
from activities.repositories.access import RepositoryAccess
from infra.db import coding
from infra.github.repositories import get_branch_head
from infra.sandbox.egress import PROXY_ENV
from infra.sandbox.folder import WorkFolder
from infra.source.git import GitFailed
from models.coding.tables import Task, Voice
from models.failures import Problem
from models.github.types import Scope
from models.rows import new_id
from models.text.markdown import block, code
from models.text.shorten import cut

_LACKS_CONTENT = (
    "This repository has submodules or Git LFS files, which I do not fetch. Set-up, Codex and the checks "
    "see an empty folder or a pointer in their place, so make changes to those by hand."
)


class SetUpFailed(Exception):
    """Its text is Markdown."""


async def prepare(hold: TaskAttempt, folder: WorkFolder) -> None:
    reach = await access_for_task(hold.desk, hold.task, Scope.READ)
    if await end_if_closed(hold, reach):
        return
    await folder.start_over()
    base = await folder.origin.fetch(reach.remote, await _starting_point(hold.task, reach))
    if await folder.origin.lacks_content(base):
        async with hold.editing() as (tx, task):
            await tasks.say(hold.desk, tx, task, "lacks_content", _LACKS_CONTENT, silent=True)
    await folder.reset(base)
    await _set_up(hold, folder)
    async with hold.editing() as (tx, task):
        patch, old_base = await coding.patch(tx, task.id), task.base_commit
    moved = bool(patch) and old_base != base
    if moved and old_base and not await folder.origin.has(old_base):
        with contextlib.suppress(GitFailed):  # a three-way merge is easier with it, and possible without
            await folder.origin.fetch(reach.remote, old_base, depth=1)
    conflict = await folder.reset(base, patch) if patch or hold.rules.setup else None
    carried = await folder.take_patch(base) if moved else None
    async with hold.editing() as (tx, task):
        if carried is not None:
            await coding.save_patch(tx, task, carried)
        if conflict:
            told = prompt(
                "conflict", account=cut(conflict, 2000), patch=cut(patch.decode(errors="replace"), 30_000)
            )
            await tasks.note(tx, task, f"conflict:{task.moves}", Voice.REPODESK, told)
        task.base_commit, task.prepared = base, new_id()
        folder.mark_prepared(task.prepared)
        await hold.move_on(tx)


async def _starting_point(task: Task, reach: RepositoryAccess) -> str:
    """The task's branch as it is now, so that commits which people pushed there are kept."""
    if task.fix_of:
        return task.fix_of
    if head := await get_branch_head(reach.session, reach.info.full_name, task.branch):
        return head
    if task.result or task.pull:
        raise Problem(f"The branch {task.branch} was deleted. Restore it, or cancel the task.")
    return task.base_commit or f"refs/heads/{task.base_branch}"


async def _set_up(hold: TaskAttempt, folder: WorkFolder) -> None:
    egress = hold.desk.shared(CodingHost).egress()
    for command in hold.rules.setup:
        await hold.step(f"$ {command}")
        done = await folder.run(command, egress.door, PROXY_ENV)
        if done.failure:
            parts = [f"The set-up command {code(command)} failed: {done.failure}."]
            parts += [block(done.text[-1200:])] if done.text else []
            if egress.refused:
                hosts = ", ".join(map(code, egress.refused))
                parts.append(
                    f"It was refused {hosts}. The operator allows registries in `CODING_REGISTRIES`."
                )
            raise SetUpFailed("\n\n".join([*parts, "An admin can change the commands with /policy."]))
    if hold.rules.setup:
        await folder.ignore_new_files()
