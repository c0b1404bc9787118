"""The buttons that allow a refused host, and show a task's diff."""

from activities.coding import tasks
from activities.coding.conversation import tapped_task
from activities.coding.policy_changes import change_rules
from activities.repositories.access import access_repository
from activities.repositories.errors import problem_of
from activities.update_context import CallbackContext
from infra.db import coding
from infra.github.pulls import list_pull_files
from models.coding.tables import Stage, Task
from models.failures import CallFailed, Problem
from models.text.markdown import block, code, link
from models.text.shorten import counted, cut, paragraphs

_DIFF_IN_CHAT = 12_000  # characters: about three messages
_FILE_IN_CHAT = 6000


async def allow_and_retry(tapped: CallbackContext) -> str:
    """Allows the refused hosts and resumes the task. The button works only for its own pause."""
    if not tapped.by_admin:
        raise Problem("Only an admin of the workspace can allow that.")
    task = await tapped.tx.lock(Task, (await tapped_task(tapped)).id)
    pause, _, all_public = tapped.argument.partition(":")[2].partition(":")
    if task is None or task.stage is not Stage.PAUSED or pause != str(task.moves):
        return "The task has already gone on."
    rules = await coding.rules(tapped.tx, task.repository_id)
    hosts = tuple(dict.fromkeys([*rules.hosts, *task.refused_hosts]))
    changes = {"public_network": True} if all_public else {"hosts": hosts}
    await change_rules(tapped.desk, tapped.tx, tapped.actor, task.repository_id, changes)
    await tasks.take_up(tapped.desk, tapped.tx, task)
    return "Allowed for this repository. Trying again."


async def show_diff(tapped: CallbackContext) -> str:
    """The whole pull request, as GitHub has it now."""
    task = await tapped_task(tapped)
    if task.pull is None:
        return "Nothing has been pushed yet."
    reach = await access_repository(tapped.desk, tapped.actor, task.repository_id)
    try:
        files = [
            file async for file in list_pull_files(reach.session, reach.info.full_name, task.pull.number)
        ]
    except CallFailed as failure:
        raise problem_of(failure, "The diff cannot be read") from None
    shown, room = [], _DIFF_IN_CHAT
    for file in sorted(files, key=lambda file: len(file.patch or "") > _FILE_IN_CHAT):
        if file.patch and len(text := cut(file.patch, _FILE_IN_CHAT)) + len(file.filename) <= room:
            shown.append(f"{code(file.filename)}\n{block(text, 'diff')}")
            room -= len(text) + len(file.filename)
    rest = f"Not shown: {counted(len(files) - len(shown), 'binary or further file')}. " * (
        len(shown) < len(files)
    )
    whole = link(f"The whole diff of #{task.pull.number}", f"{task.pull.url}/files")
    await tapped.reply(paragraphs(*shown, rest + whole), subject_id=task.id)
    return ""
