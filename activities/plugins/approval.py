"""A tool that may change something runs only with the arguments that a person saw and approved."""

import json

from activities.approvals.action import Action, Card, Done, Failed, NotYet, Verdict
from activities.desk import Desk
from activities.plugins.calls import PluginCall, explain, perform
from models.approvals import Approval
from models.effects import Succeeded, Unknown
from models.markdown import block, code, literal

_SHOWN_CHARACTERS = 3000
_NO_USE_WAITING = 3600  # unlike GitHub, a plugin cannot be asked what became of a call


def _describe(call: PluginCall) -> Card:
    arguments = json.dumps(call.arguments, ensure_ascii=False, indent=2, sort_keys=True)
    # Invisible and direction-changing characters are spelled out, so the card cannot hide anything.
    visible = "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in arguments)
    return Card(
        "Run this plugin tool?",
        f"Plugin: {code(call.plugin)}\nTool: {code(call.tool)}\n\n{block(visible, 'json')}",
    )


async def _run(desk: Desk, approval: Approval, call: PluginCall) -> Verdict:
    outcome = await perform(desk, approval.actor, f"approval:{approval.id}", approval.id, call)
    if isinstance(outcome, Unknown):
        told = f"{explain(call.plugin, outcome.cause)} It may have acted, so I will not call it again."
        return NotYet(literal(told), uncertain=True, retry_after=_NO_USE_WAITING)
    if not isinstance(outcome, Succeeded):
        return Failed(literal(explain(call.plugin, outcome.cause)))
    result = outcome.value
    cut = (
        f"\n\nThat is the start of {len(result.text):,} characters."
        if result.text[_SHOWN_CHARACTERS:]
        else ""
    )
    shown = block(result.text[:_SHOWN_CHARACTERS]) + cut
    if result.is_error:
        async with desk.db.transaction() as tx:
            await desk.ledger.forget(tx, approval.id)
        return Failed(f"{code(call.tool)} reported an error:\n\n{shown}")
    return Done(f"{code(call.tool)} returned:\n\n{shown}", lambda tx: desk.ledger.forget(tx, approval.id))


RUN_PLUGIN_TOOL = Action("run_plugin_tool", PluginCall, _describe, _run)
