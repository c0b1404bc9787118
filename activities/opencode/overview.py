"""/session and /status, told from what PostgreSQL knows, so they answer while a machine is offline."""

from collections.abc import Sequence

from activities.opencode.authorization import is_entitled
from activities.opencode.mode import Mode
from activities.update_context import MessageContext
from infra.db import opencode
from models.opencode.tables import Binding, HostReport
from models.opencode.texts import duration
from models.rows import now
from models.text.markdown import code, literal
from models.text.shorten import counted


def state_of(binding: Binding, report: HostReport | None) -> str:
    if report is None or not report.is_online:
        return "its machine is offline"
    if binding.port:
        return f"{binding.origin}, on port {binding.port}"
    instance = next((each for each in report.instances if each.folder == binding.folder), None)
    return f"running on port {instance.port}" if instance else "stopped until the next message"


async def describe_session(said: MessageContext, binding: Binding) -> None:
    lines = [
        f"**{literal(binding.name)}**",
        f"Folder: {code(binding.folder or 'made with the first message')}",
        f"Session: {code(binding.session_id) if binding.session_id else 'begins with the next message'}",
        f"Instance: {state_of(binding, await said.tx.get(HostReport, binding.host))}",
        f"Machine: {code(binding.host)}",
        *(
            f"{name}: {code(value)}"
            for name, value in (("Model", binding.model), ("Agent", binding.agent))
            if value
        ),
        f"Live text: {'on' if binding.streaming else 'off'}",
    ]
    for turn in await opencode.open_turns(said.tx, binding.id):
        if turn.started_at:
            lines.append(f"Working for {duration((now() - turn.started_at).total_seconds())}.")
    if held := await opencode.count_held(said.tx, binding.id):
        lines.append(f"{counted(held, 'message')} waiting.")
    if waiting := await opencode.lock_open_cards(said.tx, binding.id):
        lines.append(f"{counted(len(waiting), 'card')} to answer.")
    await said.reply("\n".join(lines))


async def status(said: MessageContext) -> Sequence[str]:
    if (
        not said.desk.shared(Mode).enabled
        or said.address.topic_id
        or not await is_entitled(said.desk, said.tx, said.actor)
    ):
        return ()
    bindings = await opencode.bindings_in(said.tx, said.actor.workspace_id, said.address.chat_id)
    lines = []
    for report in await opencode.hosts(said.tx):
        here = [binding for binding in bindings if binding.host == report.name]
        if here or (report.is_online and report.serves(said.sender.id)):
            load = f"{len(report.instances)} of {counted(report.capacity, 'instance')} running"
            lines.append(f"OpenCode on {code(report.name)}: {load if report.is_online else 'offline'}.")
            lines += [f"{literal(binding.name)}: {state_of(binding, report)}." for binding in here]
    return lines
