"""Turns what a person asks for into a request that can be approved, or says why the task could not run."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, StringConstraints

from activities.attachments.read import refusal_for
from activities.coding.attachments import label_of
from activities.coding.authorization import access_as_writer
from activities.coding.discussion import read_discussion
from activities.coding.guidance import guidance_for
from activities.coding.host import require_host
from activities.coding.metering import require_model
from activities.coding.policy_changes import detect_rules
from activities.desk import Desk
from activities.repositories.access import RepositoryAccess
from activities.repositories.errors import problem_of
from infra.db import coding, workspaces
from infra.github.issues import get_issue
from infra.github.pulls import get_pull
from infra.github.repositories import get_branch_head, get_repository
from models.access import Actor
from models.coding.detection import Commands
from models.coding.policy import Rules
from models.coding.requests import NewTask, PassedOn, PullBranch
from models.failures import CallFailed, Problem
from models.frozen import Frozen
from models.telegram.types import Attachment
from models.text.shorten import cut, cut_line

LONGEST_TEXT = 12_000


class TaskArguments(Frozen):
    repo: str = Field(description="owner/name")
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)] = Field(
        description="One line"
    )
    body: str = Field("", max_length=LONGEST_TEXT, description="The complete requirements")
    issue: int | None = Field(None, ge=0, lt=2**31, description="An issue to solve, or open PR to add to")
    branch: Annotated[str, StringConstraints(strip_whitespace=True, max_length=255)] | None = Field(
        None, description="To start from, if not the default"
    )


async def draft(
    desk: Desk, actor: Actor, wanted: TaskArguments, *, words: str = "", reply_to: int | None = None
) -> tuple[NewTask, Rules]:
    """Raises `Problem`, with the fix, if the task could not run."""
    reach = await access_as_writer(desk, actor, wanted.repo)
    await require_host(desk)
    await require_model(desk, actor)
    async with desk.db.transaction() as tx:
        open_tasks = await coding.open_in_repository(tx, reach.repository.id)
        guidance = await guidance_for(tx, actor)
    if wanted.issue and any(task.issue_number == wanted.issue for task in open_tasks):
        raise already_running(wanted.issue)
    new = NewTask(
        repository_id=reach.repository.id,
        repo=reach.info.full_name,
        base_branch=await _base_branch(reach, wanted.branch),
        title=cut_line(wanted.title, 256),
        body=wanted.body,
        words="" if words == wanted.body else cut(words, LONGEST_TEXT),
        passed_on=PassedOn(
            instructions=len(guidance.instructions),
            private_instructions_withheld=guidance.withheld,
            skills=tuple(skill.name for skill in guidance.skills),
        ),
        reply_to=reply_to,
    )
    if wanted.issue:
        try:
            new = await _about(desk, reach, new, wanted.issue, names_branch=bool(wanted.branch))
        except CallFailed as failure:
            raise problem_of(failure, f"Issue #{wanted.issue} of {new.repo} cannot be read") from None
    return await _with_policy(desk, actor, reach, new)


async def draft_trial(desk: Desk, actor: Actor, repository: str, reply_to: int | None) -> NewTask:
    reach = await access_as_writer(desk, actor, repository)
    new = NewTask(
        repository_id=reach.repository.id,
        repo=reach.info.full_name,
        base_branch=await _base_branch(reach, None),
        title=f"Test the policy of {reach.info.full_name}",
        body="",
        is_trial=True,
        reply_to=reply_to,
    )
    await require_host(desk)
    return (await _with_policy(desk, actor, reach, new))[0]


def with_files(new: NewTask, attachments: Sequence[Attachment], quoted: str = "") -> NewTask:
    refusals = {each: refusal_for(each) for each in attachments}
    left_out = [f"{label_of(each)}: {why}" for each, why in refusals.items() if why]
    passed_on = new.passed_on.model_copy(
        update={"files_left_out": (*new.passed_on.files_left_out, *left_out)}
    )
    taken = (*new.attachments, *(each for each, why in refusals.items() if not why))
    quoted = cut(new.quoted + quoted, 2 * LONGEST_TEXT)
    return new.model_copy(update={"attachments": taken, "quoted": quoted, "passed_on": passed_on})


def already_running(issue: int) -> Problem:
    return Problem(f"Issue #{issue} already has a task. Reply to its card, or cancel it first.")


async def _base_branch(reach: RepositoryAccess, named: str | None) -> str:
    try:
        if not named:
            return (await get_repository(reach.session, reach.info.full_name)).default_branch
        if await get_branch_head(reach.session, reach.info.full_name, named):
            return named
    except CallFailed as failure:
        raise problem_of(failure, f"{reach.info.full_name} cannot be read") from None
    raise Problem(f"{reach.info.full_name} has no branch {named}.")


async def _about(
    desk: Desk, reach: RepositoryAccess, new: NewTask, number: int, *, names_branch: bool
) -> NewTask:
    issue = await get_issue(reach.session, new.repo, number)
    text = cut(issue.body, LONGEST_TEXT)
    found: dict[str, object] = {"title": cut_line(issue.title, 256), "issue_text": text}
    if issue.is_pull and names_branch:
        pull = await get_pull(reach.session, new.repo, number)
        if not pull.is_merged:
            raise Problem(f"Pull request #{number} is not merged, so it cannot be backported yet.")
        found["title"] = cut_line(f"[{new.base_branch}] {issue.title}", 256)
        found["body"] = f"Backport pull request #{number} to `{new.base_branch}`. {new.body}".strip()
    elif issue.state != "open":
        hint = " To backport it, add from:BRANCH." * issue.is_pull
        raise Problem(f"#{number} is not an open issue or pull request.{hint}")
    elif issue.is_pull:
        pull = await get_pull(reach.session, new.repo, number)
        if pull.is_from_fork or pull.head.ref == new.base_branch:
            raise Problem("I push neither to a fork nor to the default branch.")
        found["onto"] = PullBranch(pull=pull.published, branch=pull.head.ref, base_commit=pull.base.sha)
        found["base_branch"] = pull.base.ref
    else:
        found["issue"] = issue.published
    found["discussion"], left_out = await read_discussion(desk, reach, issue)
    found["passed_on"] = new.passed_on.model_copy(update={"remarks_left_out": left_out})
    return new.model_copy(update=found)


async def _with_policy(
    desk: Desk, actor: Actor, reach: RepositoryAccess, new: NewTask
) -> tuple[NewTask, Rules]:
    """Proposes a policy where there is none. Only an admin's card can open the network."""
    async with desk.db.transaction() as tx:
        policy = await coding.policy(tx, new.repository_id)
        by_admin = await workspaces.administers(tx, actor.workspace_id, actor.user_id)
    if policy:
        return new.model_copy(update={"has_checks": bool(policy.rules.checks)}), policy.rules
    rules, host = await detect_rules(desk, reach), await require_host(desk)
    may_offer = bool(rules.setup) and host.policy_sets_network
    proposal = {
        "commands": Commands(setup=rules.setup, checks=rules.checks),
        "policy": rules.model_copy(update={"public_network": may_offer and by_admin}),
        "needs_network": may_offer and not by_admin,
        "no_registries": bool(rules.setup) and not (host.has_registries or host.policy_sets_network),
    }
    return new.model_copy(update=proposal), Rules()
