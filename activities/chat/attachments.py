"""Reads a question's photos, files and recordings once, and tells its sender about each that it cannot."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from uuid import UUID

from activities.attachments.read import FILE_CHARACTERS, Unavailable, read_attachment
from activities.chat.outcome import fail
from activities.chat.questions import add_context
from activities.chat.texts import Notice, notice_for
from activities.desk import Desk
from infra.db import pieces
from infra.db.database import Tx
from infra.documents import Document
from models.chat.pieces import Piece, words_of
from models.chat.runs import Run
from models.chat.threads import Message
from models.failures import Problem
from models.providers.completions import Image, Transcript, Turn
from models.telegram.types import Attachment, TelegramCause
from models.text.markdown import block, literal, quote

Reading = Image | Document | Transcript | Problem

_REQUEST_CHARACTERS = 100_000
_AT_ONCE = 3
_UNREADABLE = "attachment_unreadable"


async def read_attachments(
    desk: Desk, run: Run, admit: Callable[[Tx], Awaitable[object]]
) -> dict[UUID, Reading]:
    """What each piece that has not been read yet holds."""
    async with desk.db.transaction() as tx:
        everything = await pieces.of_question(tx, run.question_id)
    unread = {piece.id: piece.attachment for piece in everything if piece.attachment and not piece.read}
    share = min(FILE_CHARACTERS, _REQUEST_CHARACTERS // max(len(unread), 1))
    room = asyncio.Semaphore(_AT_ONCE)

    async def read(piece_id: UUID, attachment: Attachment) -> Reading:
        key = f"run:{run.id}:piece:{piece_id}"
        try:
            async with room:
                return await read_attachment(
                    desk, run.actor, attachment, key=key, subject_id=run.id, characters=share, admit=admit
                )
        except Problem as problem:
            return problem

    return dict(zip(unread, await asyncio.gather(*map(read, unread, unread.values())), strict=True))


async def store_attachments(desk: Desk, tx: Tx, run: Run, readings: dict[UUID, Reading]) -> None:
    """Adds what was read to the question. Ends the run if it cannot go on."""
    question = await tx.get_one(Message, run.question_id)
    everything = await pieces.of_question(tx, question.id)
    found = [(piece, readings[piece.id]) for piece in everything if piece.id in readings]
    sent = [reading for piece, reading in found if piece.telegram_id]  # not those only replied to
    remarks = [str(reading) for reading in sent if isinstance(reading, Problem)]
    unavailable = next((reading for _, reading in found if isinstance(reading, Unavailable)), None)
    forwarded_words = any(piece.borrowed and piece.length for piece in everything)
    if remarks and len(remarks) == len(sent) and not unavailable and not forwarded_words:
        await fail(desk, tx, run, _UNREADABLE, Notice(_lines(remarks), retry=False))
        return
    for piece, reading in found:
        if not isinstance(reading, Unavailable):
            remarks += await _take(desk, tx, run, question, piece, reading)
    question.text = words_of(everything)
    if unavailable:
        await fail(desk, tx, run, unavailable.cause, _notice(unavailable))
    elif remarks:
        await desk.outbox.post(tx, f"run:{run.id}:files", run.actor, _lines(remarks), reply_to=run.reply_to)


async def with_images(tx: Tx, run: Run, turns: tuple[Turn, ...]) -> tuple[Turn, ...]:
    images = tuple(piece.image for piece in await pieces.of_question(tx, run.question_id) if piece.image)
    asked = max(number for number, turn in enumerate(turns) if turn.role == "user")
    return (*turns[:asked], turns[asked].model_copy(update={"images": images}), *turns[asked + 1 :])


async def _take(desk: Desk, tx: Tx, run: Run, question: Message, piece: Piece, reading: Reading) -> list[str]:
    """Returns what its sender should know."""
    name = piece.attachment.name if piece.attachment and piece.attachment.name else "a file"
    piece.read = True
    match reading:
        case Image():
            piece.image = reading
            if "[photo]" not in question.context:
                add_context(question, "[photo]")
        case Document(text=text, cut=cut):
            add_context(question, f"Attached, {name!r}{', in part' if cut else ''}:\n{block(text)}")
            return [f"{name} is long, so I read about {len(text):,} characters of it."] if cut else []
        case Transcript(text=text):
            if piece.borrowed:
                add_context(question, f"Said in a recording:\n{block(text)}")
            else:
                piece.transcript = text
            heard = f"I heard:\n\n{quote(text[:3500] + '…' * (len(text) > 3500))}"
            key = f"piece:{piece.id}:transcript"
            await desk.outbox.post(tx, key, run.actor, heard, reply_to=piece.telegram_id, silent=True)
        case Problem():
            add_context(question, f"[An attachment could not be read. {reading}]")
    return []


def _notice(failure: Unavailable) -> Notice:
    if failure.cause == TelegramCause.UNREACHABLE:
        return Notice(str(failure))
    usual = notice_for(failure.cause)
    return replace(usual, text=f"{failure} {usual.text}")


def _lines(remarks: list[str]) -> str:
    return "\n".join(map(literal, dict.fromkeys(remarks)))
