"""Explain, Re-run and Fix, for a commit whose checks failed. Each acts as whoever taps it."""

import re
from uuid import UUID

from activities.changes.proposals import propose_from_button
from activities.ci.targets import locate, open_pull_at
from activities.coding.proposals import propose_ci_fix
from activities.commands.questions import ask_for
from activities.feature import Callback
from activities.repositories.access import access_repository
from activities.repositories.buttons import tapped_repository
from activities.repositories.errors import problem_of
from activities.update_context import CallbackContext
from infra.github.ci import failed_checks
from infra.github.history import compare
from models.failures import CallFailed, Problem
from models.github.changes import ChangeKind, ChangeRequest
from models.repositories import Repository
from models.telegram.types import Button
from models.text.shorten import paragraphs

_SHA_ON_BUTTON = 16


def failure_buttons(
    repository_id: UUID, sha: str, *, can_rerun: bool = True, suffix: str = ""
) -> tuple[Button, ...]:
    offered = {"Explain": EXPLAIN} | ({"Re-run": RERUN} if can_rerun else {}) | {"Fix": FIX}
    return tuple(
        callback.button(f"{label} {suffix}".strip(), repository_id, sha[:_SHA_ON_BUTTON])
        for label, callback in offered.items()
    )


async def _explain(tapped: CallbackContext) -> str:
    repository, sha = await _commit(tapped)
    return await ask_for(
        tapped, f"Why did CI fail on commit {sha} of {repository.full_name}, and what would fix it?"
    )


async def _rerun(tapped: CallbackContext) -> str:
    repository, sha = await _commit(tapped)
    return await propose_from_button(tapped, repository, ChangeRequest(action=ChangeKind.RERUN, value=sha))


async def _fix(tapped: CallbackContext) -> str:
    repository, short = await _commit(tapped)
    access = await access_repository(tapped.desk, tapped.actor, repository.id)
    try:
        sha = (await locate(access, short)).sha
        pull = await open_pull_at(access, sha)
        session, name, branch = access.session, access.info.full_name, access.info.default_branch
        if pull is None:
            if (await compare(session, name, branch, sha)).merge_base_commit.sha != sha:
                raise Problem("That commit is no longer the head of an open pull request. /inbox is current.")
            sha = (await locate(access, branch)).sha  # a later commit there may have fixed it
        failures = await failed_checks(session, name, sha)
    except CallFailed as failure:
        raise problem_of(failure, "CI cannot be read") from None
    if not failures:
        raise Problem("No check is failing there now.")
    await propose_ci_fix(
        tapped.desk,
        tapped.tx,
        tapped.key,
        tapped.actor,
        access.repository,
        sha=sha,
        branch=pull.head.ref if pull else branch,
        pull=pull,
        failures=paragraphs(*(f"{failure.check.name}\n{failure.report}" for failure in failures)),
    )
    return "See the card."


async def _commit(tapped: CallbackContext) -> tuple[Repository, str]:
    repository, sha = await tapped_repository(tapped)
    if not re.fullmatch(r"[0-9a-f]{7,40}", sha):
        raise Problem("This button no longer works.")
    return repository, sha


EXPLAIN = Callback("ci_explain", _explain)
RERUN = Callback("ci_rerun", _rerun, slow=True)
FIX = Callback("ci_fix", _fix, slow=True)
