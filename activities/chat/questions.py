"""Assembles a question from its Telegram messages, and applies their edits."""

from datetime import timedelta

from activities.desk import Desk
from activities.intake.routing import Router
from activities.update_context import MessageContext
from infra.db import deliveries, pieces
from infra.db.database import Tx
from models.chat.pieces import GATHER_WINDOW, PIECE_LIMIT, Piece, length_of, may_continue, words_of
from models.chat.runs import Run
from models.chat.threads import Message
from models.rows import columns_of, now
from models.telegram.types import Incoming
from models.text.markdown import block

_REPLIED_TO_CHARACTERS = 8000
_LOOSE_FOR = timedelta(minutes=1)
_TOO_MANY = f"That is more than {PIECE_LIMIT} messages at once, so I left out the rest. A file can hold more."


def own_words(said: MessageContext) -> str:
    return "" if said.message.forwarded else said.argument


async def context_of(said: MessageContext) -> str:
    """Other people's words that came with the message."""
    return "\n\n".join(filter(None, [await _replied_to(said), _forwarded(said)]))


def add_context(question: Message, text: str) -> None:
    question.context = "\n\n".join(filter(None, [question.context, text]))


async def open_pieces(said: MessageContext, run: Run) -> None:
    """Marks the run as one that has more to wait for or to read, if it is."""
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
    if not run or not earlier or not earlier[-1].is_followed_by(said.message):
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
    if piece.text and not piece.album_id:
        piece.text = said.message.text  # the middle of a paste keeps its indentation
    question = await said.tx.get_one(Message, run.question_id)
    question.text = words_of([*earlier, await said.tx.insert(piece)])
    add_context(question, _forwarded(said))
    return True


async def keep_loose(said: MessageContext) -> None:
    """An album of files has its caption on the last one, which may yet address the bot."""
    if said.message.album_id:
        await said.tx.insert(_piece(said, None))


async def forget_loose(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await pieces.remove_loose(tx, before=now() - _LOOSE_FOR)


async def apply_edit(desk: Desk, tx: Tx, message: Incoming) -> None:
    text, chat_id = desk.shared(Router).argument_of(message), message.address.chat_id
    piece = await pieces.by_telegram_id(tx, chat_id, message.message_id)
    if piece and piece.question_id:
        piece.text = text
        question = await tx.get_one(Message, piece.question_id)
        question.text = words_of(await pieces.of_question(tx, question.id))
    else:
        await pieces.reword(tx, chat_id, message.message_id, text)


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
        text=words and words + message.text[len(message.text.rstrip()) :],
        attachment=message.attachment,
        borrowed=message.forwarded,
    )


def _forwarded(said: MessageContext) -> str:
    return f"A forwarded message:\n{block(said.argument)}" if said.message.forwarded and said.argument else ""


async def _replied_to(said: MessageContext) -> str:
    if (target := said.message.replied_to) is None:
        return ""
    text, ours = target.text, target.author_id == said.desk.telegram.bot_id
    if ours and not text and not target.attachment:
        delivery = await deliveries.by_message(said.tx, said.address.chat_id, target.message_id)
        text = delivery.text if delivery else ""
    whose = "your earlier message" if ours else "this message"
    whole = text and f"In reply to {whose}:\n{block(text[:_REPLIED_TO_CHARACTERS])}"
    quote = target.quote and f"Quoting this part:\n{block(target.quote)}"
    return "\n\n".join(filter(None, [whole, quote]))
