"""/session and /status, told from what PostgreSQL knows, so they answer while a machine is offline."""

import hashlib
from collections.abc import Sequence

from activities.opencode.authorization import is_entitled, require_entitled
from activities.opencode.buttons import ButtonKind, detail_of, tapped_row
from activities.opencode.mode import Mode
from activities.update_context import CallbackContext, MessageContext
from infra.db import deliveries, opencode
from infra.db.database import Tx
from models.opencode.permissions import Allowance
from models.opencode.tables import Binding, HostReport
from models.opencode.texts import allowed_by, duration
from models.rows import now
from models.telegram.types import Keyboard
from models.text.markdown import code, literal
from models.text.shorten import counted, cut_line

_LISTED_ALLOWANCES = 20
_ALL = "all"
_DEFAULT = "OpenCode's default"


def state_of(binding: Binding, report: HostReport | None) -> str:
    if report is None or not report.is_online:
        return "its machine is offline"
    if binding.port:
        return f"{binding.origin}, on port {binding.port}"
    instance = next((each for each in report.instances if each.folder == binding.folder), None)
    return f"running on port {instance.port}" if instance else "stopped until the next message"


async def describe_session(said: MessageContext, binding: Binding) -> None:
    await said.reply(await _description(said.tx, binding), _revoke_buttons(binding))


async def revoke(tapped: CallbackContext) -> str:
    binding = await tapped_row(tapped, Binding)
    await require_entitled(tapped, binding.host)
    await tapped.tx.lock(Binding, binding.id)
    before, wanted = binding.allowed, detail_of(tapped)
    binding.allowed = tuple(each for each in before if wanted not in (_ALL, _digest(each)))
    if shown := await deliveries.by_message(tapped.tx, tapped.address.chat_id, tapped.tap.message_id):
        await tapped.desk.outbox.post(
            tapped.tx,
            tapped.key,
            tapped.actor,
            await _description(tapped.tx, binding),
            keyboard=_revoke_buttons(binding),
            revises=shown.revises or shown.key,
        )
    return "That was no longer allowed." if binding.allowed == before else "Revoked. OpenCode will ask again."


def _revoke_buttons(binding: Binding) -> Keyboard:
    button = ButtonKind.REVOKE.button
    rows = [
        (button(cut_line(f"Revoke {each.kind} {each.pattern}", 60), binding.id, _digest(each)),)
        for each in binding.allowed[-_LISTED_ALLOWANCES:]
    ]
    return (*rows, (button("Revoke all", binding.id, _ALL),)) if len(rows) > 1 else tuple(rows)


def _digest(allowance: Allowance) -> str:
    """Names it in a button, whose data holds 64 bytes."""
    return hashlib.sha256(allowance.model_dump_json().encode()).hexdigest()[:12]


async def _description(tx: Tx, binding: Binding) -> str:
    lines = [
        f"**{literal(binding.name)}**",
        f"Folder: {code(binding.folder or 'made with the first message')}",
        f"Session: {code(binding.session_id) if binding.session_id else 'begins with the next message'}",
        f"Instance: {state_of(binding, await tx.get(HostReport, binding.host))}",
        f"Machine: {code(binding.host)}",
        *(f"{name}: {code(value) if value else _DEFAULT}" for name, value in binding.choices.items()),
        f"Live text: {'on' if binding.streaming else 'off'}",
    ]
    for turn in await opencode.open_turns(tx, binding.id):
        if turn.started_at:
            lines.append(f"Working for {duration((now() - turn.started_at).total_seconds())}.")
    if held := await opencode.count_held(tx, binding.id):
        lines.append(f"{counted(held, 'message')} waiting.")
    if waiting := await opencode.lock_open_cards(tx, binding.id):
        lines.append(f"{counted(len(waiting), 'card')} to answer.")
    if binding.allowed:
        lines += ["", "**Always allowed in this session**"]
        listed = binding.allowed[-_LISTED_ALLOWANCES:]
        lines += [f"• {allowed_by(each.kind, [cut_line(each.pattern, 60)])}" for each in listed]
        lines += [f"and {more} earlier"] if (more := len(binding.allowed) - len(listed)) else []
    return "\n".join(lines)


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
