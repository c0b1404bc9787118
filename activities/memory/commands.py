"""/remember and /memory: what a person can see, add, correct and remove where they are."""

from collections.abc import Sequence

from activities.access.audit import audit
from activities.history.capture import keep
from activities.memory.sharing import propose_sharing
from activities.update_context import MessageContext
from infra.db import history, notes
from models.chat.threads import link_to
from models.failures import Problem
from models.memory.tables import NOTE_LENGTH, Note, NoteKind, NoteOrigin
from models.rows import columns_of
from models.text.markdown import code, link, literal
from models.text.short_codes import as_code, split_word
from models.text.shorten import clip, one_line

_MOST_STATED = 200
_LISTED = 30
_USAGE = "`/memory CODE` shows its sources. Also: `/memory edit CODE TEXT`, `forget CODE`, `share CODE`."
_SECTIONS = {NoteKind.FACT: "Facts", NoteKind.DECISION: "Decisions", NoteKind.TODO: "Open to-dos"}


async def remember(said: MessageContext) -> None:
    replied_to = said.message.replied_to
    quoted = replied_to.quote or _with_links(replied_to.text, replied_to.formatted) if replied_to else ""
    text = _checked(_with_links(said.argument, said.words) or quoted)
    known = [note for note in await _standing(said) if note.is_from(said.address)]
    stated = [note for note in known if note.origin is NoteOrigin.STATED]
    if same := next((note for note in stated if note.text.casefold() == text.casefold()), None):
        await said.reply(f"I already remember that, as {code(same.code)}.")
        return
    if len(stated) >= _MOST_STATED:
        raise Problem(f"I hold {_MOST_STATED} memories here, the limit. Remove one with /memory forget.")
    note = await _state(said, NoteKind.FACT, text)
    await said.reply(f"I will remember that {_where(said)}, as {code(note.code)}.")


async def memory(said: MessageContext) -> None:
    verb, rest = split_word(said.argument)
    match verb:
        case "edit":
            await _edit(said, *split_word(rest))
        case "forget":
            await _forget(said, rest)
        case "share":
            await propose_sharing(said, _pick(await _standing(said), rest))
        case _:
            await _show(said)


async def _standing(said: MessageContext) -> list[Note]:
    found = await notes.visible(said.tx, said.actor)
    closed = {note.about_id for note in found}
    return [note for note in found if note.kind in _SECTIONS and note.id not in closed]


async def _show(said: MessageContext) -> None:
    standing = await _standing(said)
    if exact := next((note for note in standing if note.code == as_code(said.argument)), None):
        await said.reply(await _details(said, exact))
    elif found := _matching(standing, said.argument):
        await said.reply(_listing(found))
    elif said.argument:
        await said.reply(f"No memory here has those words. {_USAGE}")
    else:
        await said.reply(f"I remember nothing {_where(said)} yet. Add something with `/remember TEXT`.")


def _listing(found: Sequence[Note]) -> str:
    parts = []
    for kind, title in _SECTIONS.items():
        if lines := [_line(note) for note in found[:_LISTED] if note.kind is kind]:
            parts.append("\n".join([f"**{title}**", *lines]))
    if len(found) > _LISTED:
        parts.append(f"And {len(found) - _LISTED} more. `/memory WORDS` finds them.")
    return "\n\n".join([*parts, _USAGE])


def _line(note: Note) -> str:
    return f"- {code(note.code)} {literal(note.text)}" + (" (whole workspace)" if note.shared_at else "")


async def _details(said: MessageContext, note: Note) -> str:
    sources = [source for source in await notes.sources_of(said.tx, note) if source.is_from(said.address)]
    if not sources:
        return f"{_line(note)}\n\nIt came from another chat, so its sources are not shown here."
    numbers = await history.telegram_ids(said.tx, sources)
    lines = []
    for source in sources[-10:]:
        label = f"{source.byline}, {source.created_at:%Y-%m-%d}"
        url = link_to(source.chat_id, source.topic_id, numbers.get(source.id))
        words = literal(clip(one_line(source.text or source.context), 160))
        lines.append(f"- {link(label, url) if url else literal(label)}: {words}")
    return "\n".join([_line(note), "", "**Sources**", *lines])


async def _edit(said: MessageContext, which: str, text: str) -> None:
    if not text:
        raise Problem("Give the code and the new text: /memory edit CODE TEXT")
    old = _pick(await _standing(said), which)
    await _remove(said, [old])
    note = await _state(said, old.kind, _checked(text))
    narrowed = " The new text is not workspace-wide until it is shared again." if old.shared_at else ""
    await said.reply(f"Changed. Its code is now {code(note.code)}.{narrowed}")


async def _forget(said: MessageContext, which: str) -> None:
    standing = await _standing(said)
    if as_code(which) == "all":
        chosen = [note for note in standing if note.is_from(said.address) and not _refusal(said, note)]
    else:
        chosen = [_pick(standing, which)]
    if not chosen:
        raise Problem("There is no memory here that you can remove.")
    await _remove(said, chosen)
    await said.reply(
        f"Forgotten: {literal(chosen[0].text)}" if len(chosen) == 1 else f"Forgot {len(chosen)}."
    )


async def _remove(said: MessageContext, chosen: Sequence[Note]) -> None:
    for note in chosen:
        if refusal := _refusal(said, note):
            raise Problem(refusal)
        if note.shared_at:
            audit(said.tx, said.actor, "memory.forgotten", note)
    await notes.remove(said.tx, chosen)


def _refusal(said: MessageContext, note: Note) -> str | None:
    if said.by_admin or (note.user_id == said.sender.id and not note.shared_at):
        return None
    whose = "is workspace-wide" if note.shared_at else "came from someone else"
    return f"That memory {whose}, so only an admin can change it."


async def _state(said: MessageContext, kind: NoteKind, text: str) -> Note:
    lineage_id = await notes.derive(said.tx, [await keep(said, quoted="" if said.argument else text)])
    assert lineage_id, "nobody else can see the message yet, let alone change it"
    note = Note(
        **columns_of(said.actor), kind=kind, origin=NoteOrigin.STATED, text=text, lineage_id=lineage_id
    )
    return await said.tx.insert(note)


def _pick(standing: Sequence[Note], typed: str) -> Note:
    """The one memory that has this code or contains these words. Raises `Problem` otherwise."""
    if not typed:
        raise Problem("Which one? /memory lists them with their codes.")
    found = [note for note in standing if note.code == as_code(typed)] or _matching(standing, typed)
    if len(found) != 1:
        count = f"{len(found)} memories here match" if found else "No memory here matches"
        raise Problem(f"{count} that. /memory lists them with their codes.")
    return found[0]


def _matching(standing: Sequence[Note], typed: str) -> list[Note]:
    words = [as_code(word).casefold() for word in typed.split()]
    return [note for note in standing if all(word in note.text.casefold() for word in words)]


def _checked(typed: str) -> str:
    if not (text := one_line(typed)):
        raise Problem("What should I remember? For example: /remember We release on Tuesdays")
    if len(text) > NOTE_LENGTH:
        raise Problem(f"That is {len(text)} characters, and a memory holds {NOTE_LENGTH}. Split it up.")
    return text


def _where(said: MessageContext) -> str:
    if said.address.is_private:
        return "in your private chats"
    return "in this topic" if said.message.in_forum else "in this group"


def _with_links(plain: str, markdown: str) -> str:
    """The Markdown if it has a link, and otherwise the plain text, which is how memories are shown."""
    return markdown if "](" in markdown else plain
