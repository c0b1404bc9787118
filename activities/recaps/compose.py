"""Composes a recap from what its reader may see now. It says what is missing."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from activities.chat.texts import notice_for
from activities.delivery.progress import typing
from activities.desk import Desk
from activities.providers.calls import ModelCall, ask_model
from activities.providers.metering import cut_after
from activities.recaps.discussion import Discussion, read_discussion
from activities.recaps.prompt import RecapReply, parse_reply, prompt_for
from activities.recaps.report import full_report, one_line_report
from activities.recaps.repositories import RepositoryActivity, read_repository
from activities.repositories.errors import Unavailable
from infra.db import repositories
from models.automations.periods import Period
from models.automations.tables import Automation, Occurrence
from models.effects import Succeeded
from models.failures import Problem
from models.repositories import Repository

_AT_ONCE = 4
_OUTPUT_TOKENS = 4000


@dataclass(frozen=True)
class Recap:
    text: str
    is_empty: bool  # nothing happened, and every repository could say so
    behind: dict[UUID, datetime]
    refusal: str | None = None  # why the model gave no summary


@dataclass
class _Survey:
    read: list[RepositoryActivity] = field(default_factory=list)
    behind: dict[UUID, datetime] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)


async def write_recap(
    desk: Desk, occurrence: Occurrence, automation: Automation | None, *, patient: bool
) -> Recap:
    """Writes the recap of an occurrence.

    While `patient`, it raises `Unavailable` rather than leave out a repository that may answer soon.
    """
    assert occurrence.since and occurrence.until
    period, zone = Period(occurrence.since, occurrence.until), occurrence.zone
    async with contextlib.nullcontext() if automation else typing(desk, occurrence.address):
        survey = await _survey(desk, occurrence, period, automation.behind if automation else {}, patient)
        async with desk.db.transaction() as tx:
            discussion = await read_discussion(tx, occurrence.actor, period, zone)
        gaps = survey.gaps + discussion.gaps
        if not (discussion.has_news or any(each.has_news for each in survey.read)):
            text = one_line_report(period, zone, survey.read, discussion, gaps)
            return Recap(text, not survey.behind, survey.behind)
        focus = automation.plan.text if automation else ""
        reading, refusal = await _ask(desk, occurrence, survey.read, discussion, focus)
    if reading is None:
        lacks = "a summary, and what the captured messages say" if discussion.messages else "a summary"
        why = (
            notice_for(refusal).text if refusal else "The model's reply was not in the form that I asked for."
        )
        gaps.append(f"This recap lacks {lacks}. {why}")
    text = full_report(period, zone, survey.read, discussion, reading or RecapReply(), gaps)
    return Recap(text, False, survey.behind, refusal)


async def _survey(
    desk: Desk, occurrence: Occurrence, period: Period, owed: dict[UUID, datetime], patient: bool
) -> _Survey:
    actor, survey, places = occurrence.actor, _Survey(), asyncio.Semaphore(_AT_ONCE)
    async with desk.db.transaction() as tx:
        listed, here = await repositories.listed_for(tx, actor), await repositories.in_chat(tx, actor)

    async def read(repository: Repository) -> RepositoryActivity | Problem:
        async with places:
            try:
                since = owed.get(repository.id, period.since)
                return await read_repository(desk, actor, repository, Period(since, period.until))
            except Problem as problem:
                return problem

    for repository, found in zip(listed, await asyncio.gather(*map(read, listed)), strict=True):
        if isinstance(found, Unavailable) and patient:
            raise found
        if isinstance(found, Problem):
            survey.behind[repository.id] = owed.get(repository.id, period.since)
            survey.gaps.append(_out_of_reach(repository, found))
        else:
            survey.read.append(found)
            if found.failing is None:
                survey.gaps.append(f"GitHub does not show me the checks of {found.info.full_name}.")
            if found.pushes is None:
                survey.gaps.append(f"GitHub does not show me the direct pushes to {found.info.full_name}.")
    if unlisted := len(here) - len(listed):
        survey.gaps.append(
            f"Repositories here that are out of your reach: {unlisted}. /github shows your account."
        )
    if not here:
        survey.gaps.append("No repository is linked to this chat.")
    return survey


def _out_of_reach(repository: Repository, problem: Problem) -> str:
    said, name = str(problem), repository.full_name
    return said if said.startswith(name) else f"{name} is out of reach. {said}"


async def _ask(
    desk: Desk, occurrence: Occurrence, read: Sequence[RepositoryActivity], discussion: Discussion, focus: str
) -> tuple[RecapReply | None, str | None]:
    call = ModelCall(
        key=occurrence.key,
        actor=occurrence.actor,
        subject_id=occurrence.id,
        turns=prompt_for(read, discussion, focus),
        max_output_tokens=_OUTPUT_TOKENS,
        patience=desk.settings.run_timeout_seconds,
        interruption=cut_after(desk.settings.run_timeout_seconds),
    )
    outcome = await ask_model(desk, call)
    if isinstance(outcome, Succeeded):
        return parse_reply(outcome.value.turn.text, discussion.messages), None
    return None, outcome.cause
