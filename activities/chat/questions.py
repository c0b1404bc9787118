"""Assembles a question from its Telegram messages, and applies their edits."""

from datetime import timedelta

from activities.desk import Desk
from activities.intake.routing import Router
from activities.update_context import MessageContext
from infra.db import deliveries, pieces
from infra.db.database import Tx
from models.chat.pieces import (
    GATHER_WINDOW,
    PIECE_LIMIT,
    Piece,
    length_of,
    may_continue,
    sent_together,
    words_of,
)
from models.chat.runs import Run
from models.chat.threads import Message
from models.rows import columns_of, now
from models.telegram.types import Incoming, Origin
from models.text.markdown import block

_REPLIED_TO_CHARACTERS = 8000
_LOOSE_FOR = timedelta(minutes=1)
_TOO_MANY = f"That is more than {PIECE_LIMIT} messages at once, so I left out the rest. A file can hold more."


def own_words(said: MessageContext) -> str:
    return "" if said.message.forwarded else said.words


async def context_of(said: MessageContext) -> str:
    """Other people's words that came with the message."""
    return "\n\n".join(filter(None, [await _replied_to(said), forwarded_text(said)]))


def forwarded_text(said: MessageContext) -> str:
    """A forward under its author and date, fenced as someone else's words. Empty for any other message."""
    message = said.message
    if not message.forwarded:
        return ""
    heading = (message.origin or Origin()).heading
    if file := message.attachment:
        heading += f", with the {file.kind} {file.name!r}" if file.name else f", with a {file.kind}"
    return f"{heading}:\n{block(said.words)}" if said.words else f"{heading}."


def add_context(question: Message, text: str) -> None:
    question.context = "\n\n".join(filter(None, [question.context, text]))


async def open_pieces(said: MessageContext, run: Run) -> None:
    """Makes the run wait for the rest of its question, if the message has files or may be continued."""
    message = said.message
    borrowed = message.replied_to and message.replied_to.attachment
    if not (message.attachment or borrowed or may_continue(message)):
        return
    run.has_pieces = True
    _set_window(run, message)
    if borrowed:
        owner = columns_of(said.actor)
        await said.tx.insert(Piece(**owner, question_id=run.question_id, attachment=borrowed, borrowed=True))
    if message.album_id:
        await pieces.adopt(said.tx, said.actor, message.album_id, run.question_id)
    await said.tx.insert(_piece(said, run))


async def join(said: MessageContext) -> bool:
    """Whether the message was the next piece of a question that is still being gathered."""
    run = await pieces.lock_gathering_run(said.tx, said.actor)
    earlier = await pieces.of_question(said.tx, run.question_id) if run else []
    if not run or not earlier or not _continues(earlier, said):
        return False
    _set_window(run, said.message)
    await said.tx.notify(run.id)
    if len(earlier) >= PIECE_LIMIT:
        earlier[-1].sent_at, earlier[-1].length = said.message.sent_at, length_of(said.message)
        await said.desk.outbox.post(
            said.tx, f"run:{run.id}:too-many", run.actor, _TOO_MANY, reply_to=run.reply_to
        )
        return True
    piece = _piece(said, run)
    if piece.text and not piece.album_id and not earlier[-1].borrowed:
        piece.text = said.message.formatted  # the middle of a paste keeps its indentation
    question = await said.tx.get_one(Message, run.question_id)
    question.text = words_of([*earlier, await said.tx.insert(piece)])
    add_context(question, forwarded_text(said))
    return True


async def reopen(said: MessageContext, run: Run, question: Message) -> None:
    """Has a run that has not begun wait for more pieces of its question."""
    if not run.has_pieces:
        first = Piece(
            **columns_of(said.actor),
            question_id=question.id,
            telegram_id=question.telegram_id,
            sent_at=question.sent_at or 0,
            text=question.text,
        )
        await said.tx.insert(first)
    run.has_pieces = True
    _set_window(run, said.message)


async def keep_loose(said: MessageContext) -> None:
    """Stores an album item that is not addressed to the bot, since a later item's caption may be."""
    if said.message.album_id:
        await said.tx.insert(_piece(said, None))


async def forget_loose(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await pieces.remove_loose(tx, before=now() - _LOOSE_FOR)


async def apply_edit(desk: Desk, tx: Tx, message: Incoming) -> None:
    text, chat_id = desk.shared(Router).words_of(message), message.address.chat_id
    piece = await pieces.by_telegram_id(tx, chat_id, message.message_id)
    if piece and piece.question_id:
        piece.text = text
        question = await tx.get_one(Message, piece.question_id)
        question.text = words_of(await pieces.of_question(tx, question.id))
    else:
        await pieces.reword(tx, chat_id, message.message_id, text)


def _continues(earlier: list[Piece], said: MessageContext) -> bool:
    """Whether the message continues the earlier pieces, or is the comment on forwards just sent."""
    uncommented = all(piece.borrowed for piece in earlier)
    is_comment = uncommented and sent_together(earlier[-1].sent_at, said.message.sent_at)
    return is_comment or earlier[-1].is_followed_by(said.message)


def _set_window(run: Run, latest: Incoming) -> None:
    run.gather_until = now() + GATHER_WINDOW if may_continue(latest) else now()


def _piece(said: MessageContext, run: Run | None) -> Piece:
    message = said.message
    words = own_words(said) if run else ""
    return Piece(
        **columns_of(said.actor),
        question_id=run.question_id if run else None,
        telegram_id=message.message_id,
        album_id=message.album_id,
        sent_at=message.sent_at,
        length=length_of(message),
        text=words and words + message.formatted[len(message.formatted.rstrip()) :],
        attachment=message.attachment,
        borrowed=message.forwarded,
    )


async def _replied_to(said: MessageContext) -> str:
    if (target := said.message.replied_to) is None:
        return ""
    text, ours = target.formatted, target.author_id == said.desk.telegram.bot_id
    if ours and not target.text and not target.attachment:
        delivery = await deliveries.by_message(said.tx, said.address.chat_id, target.message_id)
        text = delivery.text if delivery else ""
    whose = "your earlier message" if ours else "this message"
    whose += f" ({target.origin.heading})" if target.origin else ""
    whole = text and f"In reply to {whose}:\n{block(text[:_REPLIED_TO_CHARACTERS])}"
    quote = target.quote and f"Quoting this part:\n{block(target.quote)}"
    return "\n\n".join(filter(None, [whole, quote]))
