"""A workspace's granted plugin tools, as its model sees them. Only a read-only one runs unapproved."""

import json
from functools import partial

from pydantic import JsonValue, TypeAdapter

from activities.approvals.cards import propose
from activities.desk import Desk
from activities.plugins.approval import RUN_PLUGIN_TOOL, describe
from activities.plugins.calls import PluginCall, explain, perform
from activities.tools.tool import Tool, ToolOutput, ToolUse
from infra.db import plugins
from infra.db.database import Tx
from infra.plugins.schemas import fault_in
from models.chat.runs import Run
from models.effects import Succeeded
from models.failures import Problem
from models.plugins.tables import PluginGrant, model_name
from models.providers.completions import ToolSpec
from models.telegram.parts import LONGEST_CARD

ARGUMENT_CHARACTERS = 12_000
_DESCRIPTION_CHARACTERS = 1000
_NEEDS_APPROVAL = "Calling this only shows the person a card. It runs if they approve."
_PROPOSED = "The person now sees the call with Approve and Reject. If it runs, you will be given its result."
_ARGUMENTS = TypeAdapter(dict[str, JsonValue])


async def granted_tools(desk: Desk, tx: Tx, run: Run) -> list[Tool]:
    grants = await plugins.grants_in_force(tx, run.workspace_id)
    return [Tool(_spec(grant, plugin), partial(_invoke, grant, plugin)) for grant, plugin in grants]


def _spec(grant: PluginGrant, plugin: str) -> ToolSpec:
    description = grant.tool.description[:_DESCRIPTION_CHARACTERS]
    return ToolSpec(
        name=model_name(plugin, grant.tool_name),
        description=description if grant.read_only else f"{description} {_NEEDS_APPROVAL}".strip(),
        parameters={"type": "object", "properties": {}, **grant.tool.parameters},
    )


async def _invoke(grant: PluginGrant, plugin: str, use: ToolUse, arguments: str) -> ToolOutput:
    desk, run = use.desk, use.run
    call = PluginCall(
        grant_id=grant.id, plugin=plugin, tool=grant.tool.name, arguments=_parse(grant, arguments)
    )
    if not grant.read_only:
        if len(describe(call).details) > LONGEST_CARD:  # indentation and escapes can multiply the arguments
            raise Problem(f"Laid out for approval, the arguments are over {LONGEST_CARD:,} characters.")
        async with desk.db.transaction() as tx:
            await propose(
                desk, tx, use.key, run.actor, RUN_PLUGIN_TOOL, call, subject_id=run.id, reply_to=run.reply_to
            )
        return ToolOutput(_PROPOSED)
    outcome = await perform(desk, run.actor, use.key, run.id, call)
    if not isinstance(outcome, Succeeded):
        raise Problem(explain(plugin, outcome.cause))
    if outcome.value.is_error:
        raise Problem(outcome.value.text)
    return ToolOutput(outcome.value.text)


def _parse(grant: PluginGrant, arguments: str) -> dict[str, JsonValue]:
    if len(arguments) > ARGUMENT_CHARACTERS:
        raise Problem(f"The arguments are over the limit of {ARGUMENT_CHARACTERS:,} characters.")
    try:
        parsed = _ARGUMENTS.validate_json(arguments.strip() or "{}")
        json.dumps(parsed, allow_nan=False)
    except ValueError:
        raise Problem("The arguments must be one JSON object, at most 200 levels deep.") from None
    if fault := fault_in(parsed, grant.tool.parameters):
        raise Problem(fault)
    return parsed
