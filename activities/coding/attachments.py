"""The images, files and recordings that people send to a task: collecting them, and giving them to Codex."""

import asyncio
import contextlib
import mimetypes
import re
from collections import deque
from collections.abc import Sequence

from activities.attachments.read import Unavailable, download, read_attachment
from activities.chat.questions import keep_loose
from activities.coding import tasks
from activities.coding.attempt import TaskAttempt
from activities.coding.prompts import journal
from activities.desk import Desk
from activities.update_context import MessageContext
from infra.db import coding
from infra.documents import read_document
from infra.sandbox.folder import WorkFolder
from models.chat.pieces import GATHER_WINDOW
from models.coding.tables import TaskEntry
from models.failures import Problem
from models.providers.completions import Transcript
from models.telegram.types import Attachment, AttachmentKind, TelegramCause
from models.text.decoding import is_binary
from models.text.markdown import block, literal
from models.text.shorten import paragraphs

_IMAGE_TYPES = ("image/jpeg", "image/png", "image/webp")
_EXTRACTED_CHARACTERS = 500_000


def label_of(attachment: Attachment) -> str:
    return attachment.name or f"a {attachment.kind}"


def expect_album(said: MessageContext) -> None:
    """Remembers the command's album, whose other items arrive next as separate messages."""
    if said.message.album_id:
        said.desk.shared(_albums).append(said.message.album_id)


async def keep_album_item(said: MessageContext) -> bool:
    if is_expected := said.message.album_id in said.desk.shared(_albums):
        await keep_loose(said)
    return is_expected


async def sent_with(said: MessageContext) -> tuple[Attachment, ...]:
    """The attachments of the message, of its album, and of the message that it replies to."""
    message = said.message
    found = [message.attachment, message.replied_to.attachment if message.replied_to else None]
    if message.album_id:
        await asyncio.sleep(GATHER_WINDOW.total_seconds())
        found += await coding.album_attachments(said.tx, said.actor, message.album_id)
    return tuple(dict.fromkeys(filter(None, found)))


async def journal_with_files(
    hold: TaskAttempt, folder: WorkFolder, entries: Sequence[TaskEntry], *, with_speech: bool = True
) -> tuple[str, tuple[str, ...]]:
    """The entries as Codex reads them, and the paths of the images to show it."""
    parts, images = [], []
    for entry in entries:
        parts.append(journal([entry]))
        for number, attachment in enumerate(entry.attachments, 1):
            if attachment.kind is AttachmentKind.VOICE and not with_speech:
                continue
            text, image = await _provide(hold, folder, attachment, f"{entry.number}-{number}")
            parts.append(text)
            images += [image] if image else []
    return paragraphs(*parts), tuple(images)


async def _provide(
    hold: TaskAttempt, folder: WorkFolder, attachment: Attachment, number: str
) -> tuple[str, str | None]:
    """Hands an attachment to Codex. Returns its description for the prompt, and its path if an image."""
    task = hold.task
    try:
        if attachment.kind is AttachmentKind.VOICE:
            key = f"task:{task.id}:file:{number}"
            heard = await read_attachment(
                hold.desk, task.actor, attachment, key=key, subject_id=task.id, admit=hold.admit
            )
            return f"Said in a recording:\n{block(heard.text if isinstance(heard, Transcript) else '')}", None
        content = await download(hold.desk, attachment)
    except Problem as problem:
        if isinstance(problem, Unavailable) and problem.cause == TelegramCause.UNREACHABLE:
            raise
        async with hold.editing() as (tx, task):
            news = f"Codex does not get {label_of(attachment)}. {problem}"
            await tasks.say(hold.desk, tx, task, f"file:{number}", literal(news))
        return f"[{label_of(attachment)} was attached, but could not be read.]", None
    name = attachment.name or attachment.kind + (mimetypes.guess_extension(attachment.media_type or "") or "")
    stored = f"files/{number}-" + re.sub(r"[^\w.-]+", "_", name)[-50:]
    path = folder.provide(stored, content)
    if attachment.media_type in _IMAGE_TYPES:
        return f"Attached, the image {path}", path
    if is_binary(content) or content.startswith(b"%PDF"):
        with contextlib.suppress(Problem):  # Codex may still be able to use the file itself
            text = (await read_document(content, _EXTRACTED_CHARACTERS)).text
            path += f", with its text in {folder.provide(f'{stored}.txt', text.encode(errors='replace'))}"
    return f"Attached, to read before you start: {path}", None


def _albums(_: Desk) -> deque[str]:
    return deque(maxlen=100)
