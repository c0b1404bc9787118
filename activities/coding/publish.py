"""The publish stage: pushes only the stored patch, from a clean copy, to the task's own branch."""

from functools import partial
from uuid import UUID

from activities.approvals.action import Action, Card, Done, Verdict
from activities.approvals.admins import approving_admin, check_admin_can_see
from activities.approvals.cards import propose
from activities.coding import pulls, tasks, texts
from activities.coding.attempt import TaskAttempt
from activities.coding.authorization import access_for_task
from activities.coding.writes import write_until_there
from activities.desk import Desk
from activities.repositories.access import RepositoryAccess
from infra.db import coding, workspaces
from infra.db.database import Tx
from infra.github.repositories import get_branch_head
from infra.sandbox.folder import WorkFolder
from infra.sandbox.origin import Author, Origin, PushCause
from models.approvals import Approval
from models.coding.patch import Change, concerns, diffstat, is_protected
from models.coding.tables import Result, Stage, Task, Voice
from models.effects import EffectKind
from models.failures import Problem, Refused
from models.frozen import Frozen
from models.github.types import Scope
from models.telegram.types import Keyboard
from models.text.markdown import block, code, literal, quote
from models.text.shorten import cut

_DIFF_ON_CARD = 8000
_PATHS_ON_CARD = 100
_WORKFLOWS = ".github/workflows/"


class Pushed(Frozen):
    commit: str


class GuardedChange(Frozen):
    task_id: UUID
    repo: str
    title: str
    tree: str
    concerns: tuple[str, ...]
    diffstat: str
    diff: str


async def publish(hold: TaskAttempt, folder: WorkFolder) -> None:
    reach = await access_for_task(hold.desk, hold.task, Scope.READ)
    if await pulls.end_if_closed(hold, reach):
        return
    if hold.task.next_stage() is not Stage.PUBLISHING:  # a reply came first, and may change everything
        async with hold.editing() as (tx, _):
            await hold.move_on(tx)
        return
    checks = hold.task.checks or ()
    if hold.task.fix_of and hold.task.has_patch and (not checks or any(check.failure for check in checks)):
        await _drop_fix(hold, f"the checks did not pass.\n\n{texts.checks_text(checks)}")
        return
    if hold.task.has_patch and not await _push_patch(hold, reach, folder):
        return
    if hold.task.result and not hold.task.result_told:
        await _report_result(hold, reach, hold.task.result)
    else:
        await _report_nothing_changed(hold)


async def _push_patch(hold: TaskAttempt, reach: RepositoryAccess, folder: WorkFolder) -> bool:
    """Commits and pushes the patch. False if it first needs an approval, or a move onto newer commits."""
    async with hold.editing() as (tx, task):
        base, patch, origin = str(task.base_commit), await coding.patch(tx, task.id), folder.origin
    if not folder.is_prepared(task.prepared):
        await folder.start_over()
        await origin.fetch(reach.remote, base)
    tree = await origin.tree_with(base, patch)
    changes = await origin.changes(base, tree)
    binaries = [change.path for change in changes if change.binary_bytes]  # a patch holds these compressed
    if await origin.holds(tree, binaries, hold.secrets.forms):
        async with hold.editing() as (tx, task):
            await tasks.note(tx, task, f"patch:{task.moves}", Voice.REPODESK, texts.HOLDS_SECRET)
        raise Problem(texts.HOLDS_SECRET)
    if tree != task.approved_tree and concerns(changes, hold.rules.protected_paths, hold.rules.limits):
        await _ask_approval(hold, reach, origin, tree, changes)
        return False
    login = await reach.session.login()
    author = Author(login, f"{login}@users.noreply.github.com")
    commit = await origin.commit(
        base, tree, texts.commit_message(task), author, task.checked_at or task.moved_at
    )
    result = Result(commit=commit, summary=task.summary, changes=tuple(changes), checks=task.checks or ())
    try:
        await _push(hold, origin, base, result)
    except Refused as refusal:
        if task.fix_of and refusal.cause == PushCause.BRANCH_MOVED:
            await _drop_fix(hold, "the branch moved while it was being made. Ask again.")
            return False
        tip = (
            await _tip_with_other_workflows(task, reach, origin)
            if refusal.cause == PushCause.DECLINED
            else None
        )
        async with hold.editing() as (tx, task):
            task.push_begun = False
            if tip:
                task.start_commit, task.base_checks = tip, ()
            if tip or refusal.cause == PushCause.BRANCH_MOVED:
                task.prepared, task.checks = None, None
                await hold.move_on(tx)
                return False
        raise
    async with hold.editing() as (tx, task):
        await coding.save_patch(tx, task, b"")
        task.result, task.result_told, task.push_begun = result, False, False
        task.base_commit, task.prepared, task.summary, task.repairs = commit, None, "", 0
        task.manifests = ""
    return True


async def _tip_with_other_workflows(task: Task, reach: RepositoryAccess, origin: Origin) -> str | None:
    """The base branch's tip, if its workflow files have changed since the task's base commit.

    GitHub treats a new branch with outdated workflow files as one that changes them.
    """
    if task.pull or task.result:
        return None
    tip = await origin.fetch(reach.remote, f"refs/heads/{task.base_branch}")
    since = await origin.changes(str(task.base_commit), tip)
    return tip if any(change.path.startswith(_WORKFLOWS) for change in since) else None


async def _push(hold: TaskAttempt, origin: Origin, base: str, result: Result) -> None:
    workflows = any(change.path.startswith(_WORKFLOWS) for change in result.changes)
    reach = await access_for_task(hold.desk, hold.task, Scope.PUSH_WORKFLOWS if workflows else Scope.PUSH)
    async with hold.editing() as (_, task):
        task.push_begun = True
    read_head = partial(get_branch_head, reach.session, reach.info.full_name, task.branch)
    pushed = Pushed(commit=result.commit)

    async def find() -> Pushed | None:
        if (head := await read_head()) in (None, base):
            return None
        if head != pushed.commit:
            head = await origin.fetch(reach.remote, f"refs/heads/{task.branch}")
        return pushed if await origin.contains(head, pushed.commit) else None

    async def push() -> Pushed:
        # Git alone would bring back a branch, or a commit, that a person removed.
        if (head := await read_head()) != base and (head or task.result or task.pull):
            raise Refused(PushCause.BRANCH_MOVED)
        await origin.push(reach.remote, pushed.commit, task.branch)
        return pushed

    await write_until_there(hold, f"push:{pushed.commit}", EffectKind.GIT_PUSH, Pushed, push, find)


async def _report_result(hold: TaskAttempt, reach: RepositoryAccess, result: Result) -> None:
    first = hold.task.pull is None
    pull = hold.task.pull or await pulls.open_pull(hold, result)
    if not first:
        await pulls.comment(hold, pull, result.commit, texts.github_report(result))
    async with hold.editing() as (tx, task):
        task.pull, task.result_told = pull, True
        buttons = tasks.result_buttons(task, may_merge=reach.repository.allows_merging)
        await _end_round(hold, tx, task, texts.report(task, result, first=first), buttons)


async def _report_nothing_changed(hold: TaskAttempt) -> None:
    summary = cut(hold.task.summary, 2500) or "It gave no reason."
    if hold.task.pull:
        text = f"Codex changed nothing.\n\n{texts.quoted_on_github(summary)}"
        await pulls.comment(hold, hold.task.pull, f"unchanged-{hold.task.entries}", text)
    async with hold.editing() as (tx, task):
        outcome = "there is no new commit" if task.pull else "I opened no pull request"
        news = f"**Codex changed nothing, so {outcome}:** {literal(task.title)}\n\n{quote(summary)}"
        task.summary = ""
        await _end_round(
            hold, tx, task, news if task.fix_of else f"{news}\n\nReply to this if it should go on."
        )


async def _drop_fix(hold: TaskAttempt, why: str) -> None:
    assert hold.task.pull
    text = f"The fix was not pushed, because {why}"
    await pulls.comment(hold, hold.task.pull, "dropped", text)
    async with hold.editing() as (tx, task):
        await _end_round(hold, tx, task, f"{literal(task.title)}\n\n{text}")


async def _end_round(hold: TaskAttempt, tx: Tx, task: Task, news: str, keyboard: Keyboard = ()) -> None:
    stage = task.next_stage() if task.last_input > task.heard else Stage.DELIVERED
    await tasks.move(hold.desk, tx, task, Stage.FINISHED if task.fix_of else stage, news, keyboard)


async def _ask_approval(
    hold: TaskAttempt, reach: RepositoryAccess, origin: Origin, tree: str, changes: list[Change]
) -> None:
    rules = hold.rules
    guarded = [c.path for c in changes if c.link or is_protected(c.path, rules.protected_paths)]
    shown = guarded[:_PATHS_ON_CARD]
    change = GuardedChange(
        task_id=hold.task.id,
        repo=reach.info.full_name,
        title=hold.task.title,
        tree=tree,
        concerns=tuple(concerns(changes, rules.protected_paths, rules.limits)),
        diffstat=diffstat(changes),
        diff=await origin.diff(str(hold.task.base_commit), tree, shown, _DIFF_ON_CARD),
    )
    async with hold.editing() as (tx, task):
        if task.last_input > task.heard:
            await hold.move_on(tx)
            return
        # A member who may only start tasks cannot also approve what runs with the repository's secrets.
        decides = not reach.repository.is_shared or await workspaces.administers(
            tx, task.workspace_id, task.user_id
        )
        if not decides:
            await check_admin_can_see(tx, task.actor)
        await tasks.move(hold.desk, tx, task, Stage.AWAITING_APPROVAL)
        task.offered_tree = tree
        key = f"task:{task.id}:change:{task.moves}"
        action = PUBLISH if decides else PUBLISH_BY_ADMIN
        await propose(
            hold.desk, tx, key, task.actor, action, change, subject_id=task.id, reply_to=task.reply_to
        )


def _describe(change: GuardedChange) -> Card:
    lines = [f"Repository: {code(change.repo)}", f"Task: {literal(change.title)}", change.diffstat]
    why = "\n".join(f"- {literal(concern)}" for concern in change.concerns)
    return Card("Publish this change?", "\n\n".join(["\n".join(lines), why, block(change.diff, "diff")]))


async def _publish_approved(desk: Desk, approval: Approval, change: GuardedChange) -> Verdict:
    async def commit(tx: Tx) -> None:
        if approval.action == PUBLISH_BY_ADMIN.name:
            await approving_admin(tx, approval)
        task = await tx.lock(Task, change.task_id)
        if task is None or task.stage is not Stage.AWAITING_APPROVAL or task.offered_tree != change.tree:
            raise Problem(
                "The task has moved on since that card was shown, so this change was not published."
            )
        task.approved_tree = change.tree
        await tasks.take_up(desk, tx, task)

    return Done(None, commit)


PUBLISH = Action(tasks.PUBLISH_CHANGE, GuardedChange, _describe, _publish_approved)
PUBLISH_BY_ADMIN = Action(
    f"{tasks.PUBLISH_CHANGE}_by_admin", GuardedChange, _describe, _publish_approved, by_admin=True
)
