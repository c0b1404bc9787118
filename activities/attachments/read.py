"""Turns an attachment into an image, a text or a transcript, or says why it cannot."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from pathlib import PurePosixPath
from uuid import UUID

from activities.desk import Desk
from activities.providers.transcription import transcribe
from infra.db.database import Tx
from infra.documents import Document, read_document
from models.access import Actor
from models.effects import Succeeded
from models.failures import CallFailed, Problem, Refused
from models.providers.completions import Image, ModelCause, Transcript
from models.telegram.types import DOWNLOAD_LIMIT, Attachment, AttachmentKind, TelegramCause

FILE_CHARACTERS = 40_000
IMAGE_LIMIT = 5 * 2**20
_READ_AT_ONCE = 4  # in a process, since each PDF may take a gigabyte
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/webp")
_AUDIO_SUFFIXES = {"audio/mpeg": ".mp3", "audio/mp4": ".m4a", "audio/x-wav": ".wav", "audio/wav": ".wav"}
_TOO_BIG = "That file is over 20 MB, the limit that Telegram lets a bot download."
_IMAGE_TOO_BIG = "That image is over 5 MB. Send it as a photo, which Telegram makes smaller."
_CANNOT_READ = "I cannot read {}. Send text, a photo, a file or a voice message."
_UNREADABLE = {
    AttachmentKind.STICKER: "stickers",
    AttachmentKind.VIDEO: "videos",
    AttachmentKind.OTHER: "that kind of message",
}
_NO_TRANSCRIPTION = "The model provider does not transcribe speech. Please write it as text."
_SPEECH_REFUSALS: dict[str, str] = {
    ModelCause.UNKNOWN_MODEL: _NO_TRANSCRIPTION,
    ModelCause.NOT_AN_API: _NO_TRANSCRIPTION,
    ModelCause.BAD_REQUEST: "The model provider could not read that recording. Please write it as text.",
    ModelCause.CONTEXT_TOO_LONG: "That recording is too long for the model provider.",
}


class Unavailable(Problem):
    """Nothing is wrong with the attachment: a call failed, and `cause` says how."""

    def __init__(self, text: str, cause: str) -> None:
        super().__init__(text)
        self.cause = cause


def refusal_for(attachment: Attachment) -> str | None:
    """Why it cannot be read, where that is plain without downloading it."""
    if attachment.kind in _UNREADABLE:
        return _CANNOT_READ.format(_UNREADABLE[attachment.kind])
    if (attachment.size or 0) > DOWNLOAD_LIMIT:
        return _TOO_BIG
    if attachment.media_type in _IMAGE_TYPES and (attachment.size or 0) > IMAGE_LIMIT:
        return _IMAGE_TOO_BIG
    return None


def _readers(_: Desk) -> asyncio.Semaphore:
    return asyncio.Semaphore(_READ_AT_ONCE)


def _is_speech(attachment: Attachment) -> bool:
    sounds = (attachment.media_type or "").startswith("audio/")
    return sounds or attachment.kind in (AttachmentKind.VOICE, AttachmentKind.AUDIO)


async def read_attachment(
    desk: Desk,
    actor: Actor,
    attachment: Attachment,
    *,
    key: str,
    subject_id: UUID,
    characters: int = FILE_CHARACTERS,
    admit: Callable[[Tx], Awaitable[object]] | None = None,
) -> Image | Document | Transcript:
    """Raises a `Problem` for its sender. Speech is transcribed at most once under `key`."""
    content = await download(desk, attachment)
    if attachment.media_type in _IMAGE_TYPES:
        if len(content) > IMAGE_LIMIT:  # Telegram need not have stated its size
            raise Problem(_IMAGE_TOO_BIG)
        return Image(media_type=attachment.media_type, base64=base64.b64encode(content).decode())
    if not _is_speech(attachment):
        try:
            async with desk.shared(_readers):
                return await read_document(content, characters)
        except Problem as reason:
            raise Problem(f"I cannot read {attachment.name or 'that file'}: {reason}.") from None
    outcome = await transcribe(
        desk,
        key=key,
        actor=actor,
        subject_id=subject_id,
        audio=content,
        filename=_audio_name(attachment),
        seconds=attachment.seconds,
        admit=admit,
    )
    if not isinstance(outcome, Succeeded):
        if outcome.cause in _SPEECH_REFUSALS:
            raise Problem(_SPEECH_REFUSALS[outcome.cause])
        raise Unavailable("I could not transcribe that recording.", outcome.cause)
    if not outcome.value.text:
        raise Problem("I heard no words in that recording.")
    return outcome.value


async def download(desk: Desk, attachment: Attachment) -> bytes:
    if refusal := refusal_for(attachment):
        raise Problem(refusal)
    try:
        return await desk.telegram.download(attachment.file_id)
    except Refused as failure:
        too_big = failure.cause == TelegramCause.FILE_TOO_BIG
        raise Problem(
            _TOO_BIG if too_big else "Telegram no longer has that file. Please send it again."
        ) from None
    except CallFailed:
        raise Unavailable(
            "I could not download that file from Telegram.", TelegramCause.UNREACHABLE
        ) from None


def _audio_name(attachment: Attachment) -> str:
    """A file name for a recording, because providers detect the format by its suffix.

    A voice message has no name, and is usually Opus in Ogg.
    """
    named = PurePosixPath(attachment.name or "").suffix.lower()
    suffix = named if named[1:].isalnum() else _AUDIO_SUFFIXES.get(attachment.media_type or "", ".ogg")
    return "audio" + suffix.replace(".opus", ".ogg")
