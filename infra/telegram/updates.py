"""Reads an update's JSON into RepoDesk's own terms, in linear time and without aiogram."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from infra.telegram.entities import marks_around, with_entities
from models.telegram.types import (
    Address,
    Attachment,
    AttachmentKind,
    BotMembership,
    Edited,
    Incoming,
    Migrated,
    Origin,
    Person,
    RepliedTo,
    Stop,
    Tap,
    TopicChanged,
    TopicEvent,
    Update,
)

Json = Mapping[str, Any]

UPDATE_KINDS = ("message", "edited_message", "callback_query", "stopped_message_generation", "my_chat_member")

# An animation also comes with a `document`, so it has to be looked for first.
FILE_KINDS = {
    "animation": AttachmentKind.VIDEO,
    "video": AttachmentKind.VIDEO,
    "video_note": AttachmentKind.VIDEO,
    "sticker": AttachmentKind.STICKER,
    "voice": AttachmentKind.VOICE,
    "audio": AttachmentKind.AUDIO,
    "document": AttachmentKind.DOCUMENT,
}
FILELESS_KINDS = ("location", "contact", "poll", "dice", "story", "checklist", "paid_media", "game")
TOPIC_EVENTS = {
    "forum_topic_created": TopicEvent.CREATED,
    "forum_topic_edited": TopicEvent.RENAMED,
    "forum_topic_closed": TopicEvent.CLOSED,
    "forum_topic_reopened": TopicEvent.REOPENED,
}


class MalformedUpdate(ValueError):
    """An update cannot be parsed. The error does not quote it, since it may hold a user's text."""


def parse_update(body: str) -> Update | None:
    """None for a kind of update that RepoDesk has no use for."""
    try:
        return _update(json.loads(body))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise MalformedUpdate from None


def _update(update: Json) -> Update | None:
    if message := update.get("message"):
        return _service(message) or _incoming(message)
    if message := update.get("edited_message"):
        return Edited(message=edited) if (edited := _incoming(message)) else None
    if query := update.get("callback_query"):
        return _tap(query)
    if stop := update.get("stopped_message_generation"):
        address = Address(chat_id=stop["chat"]["id"], topic_id=stop.get("message_thread_id") or 0)
        return Stop(address=address, draft_id=stop["draft_id"])
    if change := update.get("my_chat_member"):
        return _membership(change)
    return None


def _incoming(message: Json) -> Incoming | None:
    text, attachment = _text(message), _attachment(message)
    if not text and not attachment:
        return None
    return Incoming(
        address=_address(message),
        message_id=message["message_id"],
        sender=_sender(message),
        text=text,
        chat_title=message["chat"].get("title"),
        replied_to=_replied_to(message),
        attachment=attachment,
        album_id=message.get("media_group_id"),
        sent_at=message.get("date", 0),
        in_forum=message["chat"].get("is_forum", False),
        topic_name=message.get("reply_to_message", {}).get("forum_topic_created", {}).get("name"),
        forwarded="forward_origin" in message,
        origin=_origin(message),
        markdown=_markdown(message),
        edited_at=message.get("edit_date", 0),
    )


def _service(message: Json) -> Migrated | TopicChanged | None:
    chat_id = message["chat"]["id"]
    if new_id := message.get("migrate_to_chat_id"):
        return Migrated(old_chat_id=chat_id, new_chat_id=new_id)
    if old_id := message.get("migrate_from_chat_id"):
        return Migrated(old_chat_id=old_id, new_chat_id=chat_id)
    for key, event in TOPIC_EVENTS.items():
        if key in message:
            name = message[key].get("name")
            return TopicChanged(address=_address(message), event=event, name=name, sender=_sender(message))
    return None


def _tap(query: Json) -> Tap | None:
    if "data" not in query or "message" not in query:
        return None
    return Tap(
        id=query["id"],
        address=_address(query["message"]),
        message_id=query["message"]["message_id"],
        sender=_person(query["from"]),
        data=_storable(query["data"]),
    )


def _membership(change: Json) -> BotMembership:
    return BotMembership(
        chat_id=change["chat"]["id"],
        chat_title=change["chat"].get("title"),
        present=change["new_chat_member"]["status"] not in ("left", "kicked"),
        sender=_person(change["from"]),
    )


def _address(message: Json) -> Address:
    # A chain of replies has a thread id too, and General's id 1 is refused when sent back.
    thread = message.get("message_thread_id", 0) if message.get("is_topic_message") else 0
    return Address(chat_id=message["chat"]["id"], topic_id=0 if thread == 1 else thread)


def _sender(message: Json) -> Person | None:
    # With `sender_chat`, `from` is a placeholder account that every anonymous sender shares.
    return None if "sender_chat" in message or "from" not in message else _person(message["from"])


def _person(user: Json) -> Person:
    name = f"{user.get('first_name', '')} {user.get('last_name', '')}".strip()
    return Person(id=user["id"], name=_storable(name), username=user.get("username"))


def _replied_to(message: Json) -> RepliedTo | None:
    quote = _markdown(message["quote"]) if "quote" in message else None
    target = message.get("reply_to_message")
    if not target or "forum_topic_created" in target:
        # A quote from another chat comes without the message that it is from.
        return RepliedTo(message_id=0, author_id=None, text="", quote=quote) if quote else None
    author = _sender(target)
    return RepliedTo(
        message_id=target["message_id"],
        author_id=author.id if author else None,
        text=_text(target),
        quote=quote,
        attachment=_attachment(target),
        markdown=_markdown(target),
        origin=_origin(target),
    )


def _origin(message: Json) -> Origin | None:
    if (origin := message.get("forward_origin")) is None:
        return None
    chat = origin.get("chat") or origin.get("sender_chat") or {}
    user = _person(origin["sender_user"]).name if "sender_user" in origin else origin.get("sender_user_name")
    names = filter(None, [user, origin.get("author_signature"), chat.get("title")])
    return Origin(author=_storable(" in ".join(names)), sent_at=origin.get("date", 0))


def _attachment(message: Json) -> Attachment | None:
    if sizes := message.get("photo"):
        return _file(AttachmentKind.PHOTO, {**sizes[-1], "mime_type": "image/jpeg"})
    for key, kind in FILE_KINDS.items():
        if key in message:
            return _file(kind, message[key])
    return Attachment(kind=AttachmentKind.OTHER) if any(key in message for key in FILELESS_KINDS) else None


def _file(kind: AttachmentKind, file: Json) -> Attachment:
    return Attachment(
        kind=kind,
        file_id=file["file_id"],
        name=_storable(file.get("file_name", "")) or None,
        media_type=file.get("mime_type"),
        size=file.get("file_size"),
        seconds=file.get("duration"),
    )


def _text(message: Json) -> str:
    text = message.get("text") or message.get("caption")
    return _storable(text or "\n".join(_lines(message.get("rich_message", {}).get("blocks", ()))))


def _markdown(message: Json) -> str:
    """The text with its links and code. A bot's message often has its link in a button."""
    if text := message.get("text") or message.get("caption"):
        lines = [with_entities(text, message.get("entities") or message.get("caption_entities") or ())]
    else:
        lines = list(_lines(message.get("rich_message", {}).get("blocks", ()), marked=True))
    rows = message.get("reply_markup", {}).get("inline_keyboard", ())
    lines += [f"[{button['text']}]({button['url']})" for row in rows for button in row if "url" in button]
    return _storable("\n".join(lines))


def _lines(blocks: list[Json], marked: bool = False) -> Iterator[str]:
    for block in blocks:
        if "text" in block:
            yield _inline(block, marked)
        for row in block.get("cells", ()):
            yield " | ".join(_inline(cell.get("text", ""), marked) for cell in row)
        for item in block.get("items", ()):
            yield f"{item.get('label', '-')} " + "\n".join(_lines(item["blocks"], marked))
        yield from _lines(block.get("blocks", ()), marked)


def _inline(text: str | list[Any] | Json, marked: bool) -> str:
    if isinstance(text, str):
        return text
    if isinstance(text, list):
        return "".join(_inline(part, marked) for part in text)
    inner = _inline(text.get("text") or text.get("alternative_text") or text.get("expression") or "", marked)
    if marked and (text.get("url") or text.get("type") in ("code", "pre")):
        return inner.join(marks_around(inner, text))
    return inner


def _storable(text: str) -> str:
    """The text without NUL and lone surrogates, which JSON can carry and PostgreSQL cannot store."""
    return text.encode(errors="replace").decode().replace("\0", "")
