"""Turns a turn's messages into one prompt. No attachment is dropped, and none can break the session.

OpenCode keeps a file part of a type that its provider cannot send, and then fails every later turn of the
session. So only images, PDFs and short texts go inside the prompt; the rest is saved in the project.
"""

import asyncio
import contextlib
from pathlib import Path, PurePosixPath

from activities.attachments.read import read_attachment
from activities.desk import Desk
from infra.opencode.folders import folder_name
from models.chat.pieces import join_cut
from models.failures import CallFailed, Problem
from models.opencode.tables import Binding, Turn, TurnInput
from models.opencode.types import Prompt, Upload
from models.providers.completions import Transcript
from models.telegram.types import Attachment, AttachmentKind
from models.text.markdown import quote

INBOX = ".telegram-files"
_SEEN_BY_MODELS = {"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"}
_TEXT_BYTES = 100_000
_PROMPT_BYTES = 30 * 2**20
_SPOKEN = {AttachmentKind.VOICE, AttachmentKind.AUDIO}
_USUAL_NAMES = {
    AttachmentKind.PHOTO: "photo.jpg",
    AttachmentKind.VOICE: "voice.ogg",
    AttachmentKind.VIDEO: "video.mp4",
}


async def compose_prompt(
    desk: Desk, binding: Binding, turn: Turn, inputs: list[TurnInput], *, with_quotes: bool = True
) -> Prompt:
    lines: list[str] = []
    uploads: list[Upload] = []
    was_cut = False
    for each in inputs:
        if each.quoted and with_quotes and not was_cut:
            lines.append(f"{each.quoted}\n\n")
        if each.text:
            whole = join_cut(lines.pop(), each.text) if was_cut else each.text
            lines.append(whole if each.is_cut else f"{whole}\n")
            was_cut = each.is_cut
        if each.attachment is None:
            continue
        if heard := await _transcribe(desk, turn, each, each.attachment):
            lines.append(f"{heard}\n")
            continue
        upload = await _download(desk, each.attachment)
        size = sum(len(other.content) for other in (*uploads, upload))
        if size <= _PROMPT_BYTES and (inline := _inline(upload)):
            uploads.append(inline)
        else:
            path = await asyncio.to_thread(_save, Path(binding.folder or ""), each, upload)
            lines.append(f"[Attached {each.attachment.kind}, saved as {path}]\n")
    return Prompt(
        message_id=turn.message_id or "",
        text="".join(lines).rstrip("\n"),
        uploads=tuple(uploads),
        model=binding.model,
        agent=turn.agent or binding.agent,
    )


async def _transcribe(desk: Desk, turn: Turn, source: TurnInput, attachment: Attachment) -> str | None:
    """None without a provider that transcribes, and then OpenCode gets the recording itself."""
    if attachment.kind not in _SPOKEN:
        return None
    key = turn.key(f"voice:{source.id}")
    with contextlib.suppress(Problem):
        heard = await read_attachment(desk, source.actor, attachment, key=key, subject_id=turn.id)
        if isinstance(heard, Transcript):
            async with desk.db.transaction() as tx:
                await desk.outbox.post(tx, key, source.actor, quote(heard.text), silent=True)
            return heard.text
    return None


async def _download(desk: Desk, attachment: Attachment) -> Upload:
    name = PurePosixPath(attachment.name or _USUAL_NAMES.get(attachment.kind, "file")).name
    try:
        content = await desk.telegram.download(attachment.file_id)
    except CallFailed:
        raise Problem(f"Telegram did not hand over {name}, so nothing was sent to OpenCode.") from None
    is_photo = attachment.kind is AttachmentKind.PHOTO
    return Upload(
        name=name, media_type="image/jpeg" if is_photo else attachment.media_type or "", content=content
    )


def _inline(upload: Upload) -> Upload | None:
    if upload.media_type in _SEEN_BY_MODELS:
        return upload
    if len(upload.content) > _TEXT_BYTES or b"\0" in upload.content:
        return None
    try:
        upload.content.decode()
    except UnicodeDecodeError:
        return None
    return upload.model_copy(update={"media_type": "text/plain"})


def _save(project: Path, source: TurnInput, upload: Upload) -> Path:
    inbox, name = project / INBOX, Path(upload.name)
    path = (
        inbox
        / source.id.hex[-12:]
        / f"{folder_name(name.stem) or 'file'}.{folder_name(name.suffix)[:10]}".rstrip(".")
    )
    try:
        # A repository can bring a symlink of this name.
        if inbox.is_symlink():
            raise Problem(f"{inbox} is a symlink, so {upload.name} was not saved there.")
        with contextlib.suppress(FileExistsError):
            inbox.mkdir()
            (inbox / ".gitignore").write_text("*\n")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(upload.content)
    except OSError as error:
        raise Problem(f"{upload.name} could not be saved in {inbox}: {error.strerror}.") from None
    return path
