"""Adds to a turn's outcome what its own messages do not say: the context limit and its subagents' cost."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace

from activities.opencode.outcome import TurnOutcome
from infra.opencode.client import OpenCodeClient
from models.failures import CallFailed
from models.opencode.permissions import PLAN
from models.opencode.tables import Turn

_EDITED_IN_PLAN = (
    "OpenCode edited files in Plan. An Always that was given in its terminal, or its configuration, "
    "overrides that agent's rules. /undo takes the turn back."
)


async def with_details(
    client: OpenCodeClient, turn: Turn, outcome: TurnOutcome, context_windows: Mapping[str, int]
) -> TurnOutcome:
    transcript, subagent_cost = outcome.transcript, 0.0
    if not transcript.steps:
        return outcome
    for session_id in {use.subagent_session_id for use in transcript.tools if use.subagent_session_id}:
        with contextlib.suppress(CallFailed):
            subagent_cost += (await client.session(session_id)).cost
    call = transcript.last_model_call
    window = context_windows.get(call.model or "", 0) if call else 0
    edited = any(use.has_edited for step in transcript.steps if step.agent == PLAN for use in step.tools)
    warning = _EDITED_IN_PLAN if edited and not turn.from_terminal else ""
    return replace(
        outcome,
        notice=f"{warning} {outcome.notice}".strip(),
        transcript=transcript.model_copy(update={"context_window": window, "subagent_cost": subagent_cost}),
    )
