"""The prepare stage: fetches the commit and sets it up. No other stage has any network."""

import contextlib

from activities.coding import tasks
from activities.coding.attempt import TaskAttempt
from activities.coding.authorization import access_for_task
from activities.coding.host import CodingHost
from activities.coding.prompts import prompt
from activities.coding.pulls import end_if_closed
from activities.coding.set_up import SetUpFailed as SetUpFailed
from activities.coding.set_up import install_changed_dependencies, set_up
from activities.coding.submodules import fetch_linked_content
from activities.repositories.access import RepositoryAccess
from infra.db import coding
from infra.github.repositories import get_branch_head
from infra.sandbox.folder import WorkFolder
from infra.source.git import GitFailed
from models.coding.manifests import manifest_changes
from models.coding.tables import Task, Voice
from models.failures import Problem
from models.github.types import Scope
from models.rows import new_id
from models.text.shorten import cut

_HISTORY_FOR_BACKPORTS = 500


async def prepare(hold: TaskAttempt, folder: WorkFolder) -> None:
    reach = await access_for_task(hold.desk, hold.task, Scope.READ)
    if await end_if_closed(hold, reach):
        return
    await folder.start_over()
    await hold.desk.shared(CodingHost).require_room("no task can start")
    await hold.equip(folder)
    base, is_base_tip = await _fetch(hold.task, reach, folder)
    submodules = await fetch_linked_content(hold, reach, folder, base)
    await folder.reset(base)
    is_default = is_base_tip and hold.task.base_branch == reach.info.default_branch
    await set_up(hold, folder, base, submodules, is_default_tip=is_default)
    patch = await _carry_patch(hold, reach, folder, base)
    if hold.rules.setup and manifest_changes(patch):
        await install_changed_dependencies(hold, folder, base, patch)
    async with hold.editing() as (tx, task):
        task.prepared = new_id()
        if is_base_tip:
            task.start_commit = base
        folder.mark_prepared(task.prepared)
        await hold.move_on(tx)


async def _fetch(task: Task, reach: RepositoryAccess, folder: WorkFolder) -> tuple[str, bool]:
    """The commit to work on, and whether it is the base branch's. Codex can compare it with `origin/…`."""
    origin, default = folder.origin, reach.info.default_branch
    own_head = task.fix_of or await _branch_head(task, reach)
    base = await origin.fetch(
        reach.remote, own_head or task.start_commit or task.base_commit or f"refs/heads/{task.base_branch}"
    )
    if own_head and task.start_commit:
        with contextlib.suppress(GitFailed):  # the base branch may have been rewritten
            await origin.show_branch(task.base_branch, await origin.fetch(reach.remote, task.start_commit))
    if task.base_branch != default:
        with contextlib.suppress(GitFailed):
            tip = await origin.fetch(reach.remote, f"refs/heads/{default}", _HISTORY_FOR_BACKPORTS)
            await origin.show_branch(default, tip)
    return base, not own_head


async def _branch_head(task: Task, reach: RepositoryAccess) -> str | None:
    """The task's branch as it is now, so that commits which people pushed there are kept."""
    head = await get_branch_head(reach.session, reach.info.full_name, task.branch)
    if head is None and (task.result or task.pull):
        raise Problem(f"The branch {task.branch} was deleted. Restore it, or cancel the task.")
    return head


async def _carry_patch(hold: TaskAttempt, reach: RepositoryAccess, folder: WorkFolder, base: str) -> bytes:
    """Puts the unpushed work on top of `base`. Returns it, unless it conflicts and so goes back to Codex."""
    async with hold.editing() as (tx, task):
        patch, old_base = await coding.patch(tx, task.id), task.base_commit
    moved = bool(patch) and old_base != base
    if moved and old_base and not await folder.origin.has(old_base):
        with contextlib.suppress(GitFailed):  # a three-way merge is easier with it, and possible without
            await folder.origin.fetch(reach.remote, old_base, depth=1)
    conflict = await folder.reset(base, patch) if patch or hold.rules.setup else None
    carried = await folder.take_patch(base) if moved else patch
    async with hold.editing() as (tx, task):
        if moved:
            await coding.save_patch(tx, task, carried)
        if conflict:
            told = prompt(
                "conflict", account=cut(conflict, 2000), patch=cut(patch.decode(errors="replace"), 30_000)
            )
            await tasks.note(tx, task, f"conflict:{task.moves}", Voice.REPODESK, told)
        task.base_commit = base
    return b"" if conflict else carried
