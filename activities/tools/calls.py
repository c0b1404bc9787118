"""Runs one step's tool calls side by side. Each ends in a stored result, even if the tool fails."""

import asyncio
from collections.abc import Mapping, Sequence

from activities.access.check import check_access
from activities.desk import Desk
from activities.tools.tool import Tool, ToolOutput, ToolUse
from infra.db.database import is_outage
from infra.logs import log
from models.access import Denied
from models.chat.runs import Run, ToolResult
from models.failures import CallFailed, Problem
from models.providers.completions import ToolCall

OUTPUT_LIMIT = 60_000
_AT_ONCE = 8
_TOO_SLOW = "Error: it was stopped because this request is nearly out of time. Its outcome is unknown."


async def call_tools(
    desk: Desk,
    run: Run,
    tools: Mapping[str, Tool],
    calls: Sequence[tuple[int, ToolCall]],
    seconds: float | None = None,
) -> None:
    """A call that has not ended within `seconds` is stopped, and its result says so."""
    places = asyncio.Semaphore(_AT_ONCE)

    async def call_and_store(position: int, call: ToolCall) -> None:
        use = ToolUse(desk, run, f"{run.call_key(run.step)}:{position}")
        try:
            async with asyncio.timeout(seconds) as limit, places:
                output = await _call(use, tools, call)
        except TimeoutError:
            if not limit.expired():  # the database's, and the step is tried again
                raise
            output = ToolOutput(_TOO_SLOW)
        cut = f"\n[Cut at {OUTPUT_LIMIT} characters.]" if len(output.text) > OUTPUT_LIMIT else ""
        result = ToolResult(
            workspace_id=run.workspace_id,
            run_id=run.id,
            step=run.step,
            position=position,
            tool=call.name,
            text=output.text[:OUTPUT_LIMIT] + cut,
            sources=() if cut else output.sources,
        )
        async with desk.db.transaction() as tx:
            await tx.insert_new(result)

    async with asyncio.TaskGroup() as group:
        for position, call in calls:
            group.create_task(call_and_store(position, call))


async def _call(use: ToolUse, tools: Mapping[str, Tool], call: ToolCall) -> ToolOutput:
    if call.name not in tools:
        return ToolOutput(f"Error: there is no such tool. The tools are {', '.join(tools)}.")
    try:
        async with use.desk.db.transaction() as tx:
            await check_access(tx, use.run.actor)
        return await tools[call.name].invoke(use, call.arguments)
    except Problem as problem:
        return ToolOutput(f"Error: {problem}")
    except Denied:
        return ToolOutput("Error: the person who asked no longer has access.")
    except CallFailed as failure:
        return ToolOutput(f"Error: the call failed ({failure.cause}).")
    except Exception as error:
        if is_outage(error):
            raise
        log.error("tool_failed", tool=call.name, run_id=str(use.run.id), error=error)
        return ToolOutput("Error: the tool failed because of a fault in RepoDesk.")
