"""/instructions and /correct."""

from sqlmodel import col

from activities.chat.requests import start_run
from activities.chat.threads import run_replied_to
from activities.instructions import revisions
from activities.instructions.proposals import Amendment, Replaced, propose_amendment, scope_of
from activities.update_context import MessageContext
from infra.db import instructions, threads
from models.chat.runs import Run
from models.chat.threads import Message, Speaker
from models.failures import Problem
from models.instructions.tables import Guidance, GuidanceKind, InstructionScope, Revision
from models.rows import columns_of
from models.text.markdown import block, code, literal, quote
from models.text.short_codes import split_word
from models.text.shorten import clip

_USAGE = (
    "`/instructions add TEXT` proposes one for this chat or topic, `add-group TEXT` one for every topic, "
    "and `add-workspace TEXT` one for all. "
    "Also: `edit CODE TEXT`, `remove CODE`, `history CODE`, `rollback CODE`."
)
_TITLES = {
    InstructionScope.WORKSPACE: "Whole workspace",
    InstructionScope.GROUP: "Whole group",
    InstructionScope.TOPIC: "Here",
    InstructionScope.PERSONAL: "Yours, in private",
}
_REDONE_EXCERPT = 1000
_REVISIONS_SHOWN = 10


async def command(said: MessageContext) -> None:
    verb, rest = split_word(said.argument)
    match verb:
        case "":
            await _list(said)
        case "add":
            await _propose(said, Amendment(reach=scope_of(said.actor), text=rest))
        case "add-group":
            await _propose(said, Amendment(reach=InstructionScope.GROUP, text=rest))
        case "add-workspace":
            await _propose(said, Amendment(reach=InstructionScope.WORKSPACE, text=rest))
        case "edit":
            await _replace(said, *split_word(rest))
        case "remove":
            await _replace(said, split_word(rest)[0], None)
        case "rollback":
            typed, version = split_word(rest)
            earlier = await revisions.earlier(said.tx, await _pick(said, typed), version)
            await _replace(said, typed, earlier.text, earlier.number)
        case "history":
            await _history(said, await _pick(said, split_word(rest)[0]))
        case _:
            await said.reply(_USAGE)


async def correct(said: MessageContext) -> None:
    verb, correction = split_word(said.argument)
    if verb == "once" and correction:
        await _redo(said, correction)
    elif verb == "save" and correction:
        await _propose(said, Amendment(reach=scope_of(said.actor), text=correction))
    else:
        await said.reply(
            "`/correct once TEXT` redoes my last answer, or the one that you reply to, with that correction. "
            "`/correct save TEXT` proposes it as a standing instruction."
        )


async def _list(said: MessageContext) -> None:
    in_force = await instructions.in_force(said.tx, said.actor)
    parts = []
    for reach, title in _TITLES.items():
        lines = [
            f"- {code(guidance.code)} v{revision.number}: {literal(revision.text)}"
            for guidance, revision in in_force
            if guidance.kind is GuidanceKind.INSTRUCTION and guidance.reach is reach
        ]
        parts += ["\n".join([f"**{title}**", *lines])] if lines else []
    await said.reply("\n\n".join([*(parts or ["No instruction applies here."]), _USAGE]))


async def _propose(said: MessageContext, amendment: Amendment) -> None:
    await propose_amendment(said.desk, said.tx, said.key, said.actor, amendment, said.reply_to)


async def _pick(said: MessageContext, typed: str) -> Guidance:
    for guidance in await instructions.instructions_at(said.tx, said.actor):
        if guidance.code == typed:
            return guidance
    raise Problem("No instruction here has that code. /instructions lists them.")


async def _replace(said: MessageContext, typed: str, text: str | None, restores: int | None = None) -> None:
    guidance = await _pick(said, typed)
    current = await instructions.numbered(said.tx, guidance, guidance.approved)
    if current is None or (text is None and not guidance.enabled):
        raise Problem("That instruction has been removed already.")
    old = Replaced(id=guidance.id, version=guidance.version, text=current.text)
    await _propose(said, Amendment(reach=guidance.reach, text=text, replaces=old, restores=restores))


async def _history(said: MessageContext, guidance: Guidance) -> None:
    approved = col(Revision.approved_at).is_not(None)
    parts = []
    for revision in await instructions.revisions(said.tx, guidance, approved, limit=_REVISIONS_SHOWN):
        status = ", in force" if guidance.enabled and revision.number == guidance.approved else ""
        parts += [f"**v{revision.number}**, {revision.approved_at:%Y-%m-%d}{status}", quote(revision.text)]
    await said.reply("\n\n".join(parts))


async def _redo(said: MessageContext, correction: str) -> None:
    tx, actor, replied_to = said.tx, said.actor, said.message.replied_to
    if replied_to:
        earlier = await run_replied_to(said, replied_to)
    else:
        earlier = await threads.last_answered_for(tx, actor)
    if earlier is None or earlier.answer_id is None:
        raise Problem(
            "I see no answer of mine to correct. Reply to one with /correct once and the correction."
        )
    asked = clip((await tx.get_one(Message, earlier.question_id)).content, _REDONE_EXCERPT)
    question = Message(
        **columns_of(actor),
        thread_id=earlier.thread_id,
        speaker=Speaker.PERSON,
        author=said.sender.name,
        text=correction,
        context=f"That is a correction, for this once. Answer this request again, with it:\n{block(asked)}",
        telegram_id=said.message.message_id,
    )
    await tx.insert(question)
    run = Run(
        **columns_of(actor), thread_id=earlier.thread_id, question_id=question.id, reply_to=said.reply_to
    )
    await start_run(said.desk, tx, run)
