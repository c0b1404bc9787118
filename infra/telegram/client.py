"""The Telegram client. No call is ever retried, and no failure carries the token."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from infra.telegram.library import BufferedInputFile
from infra.telegram.session import CALL_SECONDS, NotModified, Session
from infra.telegram.updates import UPDATE_KINDS
from models.failures import CallFailed, Refused, Uncertain
from models.telegram.parts import FilePart, Part, RichPart, TextPart
from models.telegram.types import Address, BotIdentity, Keyboard, RawUpdate, TelegramCause, Webhook

POLL_GRACE_SECONDS = 5
BEST_EFFORT_SECONDS = 2
TOAST_LIMIT = 200
TOPIC_NAME_LIMIT = 128
NO_PREVIEW = {"is_disabled": True}
_UPLOAD_SECONDS = 120
_GENERAL_THREAD_ID = 1
_FORUM_CHECK_SECONDS = 3600


class Telegram:
    def __init__(self, token: str, api_root: str | None, proxy: str | None = None) -> None:
        self._session = Session(token, api_root, proxy)
        self._forums: dict[int, tuple[bool, float]] = {}  # whether a group has topics, and when that was seen
        self._call = self._session.call
        self.bot_id = self._session.bot_id

    async def close(self) -> None:
        await self._session.close()

    async def me(self) -> BotIdentity:
        me = await self._call("getMe")
        with _reading():
            reads_all = me.get("can_read_all_group_messages", False)
            return BotIdentity(id=me["id"], username=me["username"], reads_all_messages=reads_all)

    async def set_commands(self, commands: Sequence[tuple[str, str]]) -> None:
        menu = [{"command": name, "description": description} for name, description in commands]
        await self._call("setMyCommands", commands=menu)

    async def updates(self, offset: int | None, wait: int) -> list[RawUpdate]:
        """Confirms every update before `offset`. A poll that hangs ends in Uncertain."""
        updates = await self._call(
            "getUpdates", wait + POLL_GRACE_SECONDS, offset=offset, timeout=wait, allowed_updates=UPDATE_KINDS
        )
        with _reading():
            return [RawUpdate(id=update["update_id"], body=json.dumps(update)) for update in updates]

    async def webhook(self) -> Webhook:
        info = await self._call("getWebhookInfo")
        with _reading():
            error = info.get("last_error_message")
            return Webhook(url=info["url"], pending=info["pending_update_count"], last_error=error)

    async def set_webhook(self, url: str, secret: str) -> None:
        # One connection, because Telegram keeps updates in order only within one.
        await self._call(
            "setWebhook", url=url, secret_token=secret, allowed_updates=UPDATE_KINDS, max_connections=1
        )

    async def delete_webhook(self) -> None:
        """Updates that are waiting stay, for the next poll."""
        await self._call("deleteWebhook")

    async def send(
        self,
        address: Address,
        part: Part,
        *,
        keyboard: Keyboard = (),
        reply_to: int | None = None,
        silent: bool = False,
    ) -> int:
        """The id of the new message."""
        method, content = _content(part)
        reply = {"message_id": reply_to, "allow_sending_without_reply": True} if reply_to else None
        message = await self._call(
            method,
            _UPLOAD_SECONDS if isinstance(part, FilePart) else CALL_SECONDS,
            **_place(address),
            **content,
            reply_markup=_markup(keyboard),
            reply_parameters=reply,
            disable_notification=silent or None,
        )
        with _reading():
            return int(message["message_id"])

    async def edit(
        self, chat_id: int, message_id: int, part: TextPart, *, keyboard: Keyboard = (), quick: bool = False
    ) -> None:
        with suppress(NotModified):
            await self._call(
                "editMessageText",
                BEST_EFFORT_SECONDS if quick else CALL_SECONDS,
                chat_id=chat_id,
                message_id=message_id,
                **_text(part),
                link_preview_options=NO_PREVIEW,
                reply_markup=_markup(keyboard),
            )

    async def delete(self, chat_id: int, message_id: int) -> None:
        await self._call("deleteMessage", chat_id=chat_id, message_id=message_id)

    async def draft(self, address: Address, draft_id: int, part: TextPart | None = None) -> None:
        """Shows an answer in the making, with Stop. Without a part, Telegram's thinking placeholder."""
        content = _place(address) | (_text(part) if part else {})
        await self._call("sendMessageDraft", BEST_EFFORT_SECONDS, draft_id=draft_id, can_stop=True, **content)

    async def typing(self, address: Address) -> None:
        """Shows the typing indicator. A forum's General topic needs thread id 1, unlike for messages."""
        if not (address.is_private or address.topic_id) and await self._is_forum(address.chat_id):
            address = Address(chat_id=address.chat_id, topic_id=_GENERAL_THREAD_ID)
        await self._call("sendChatAction", BEST_EFFORT_SECONDS, **_place(address), action="typing")

    async def _is_forum(self, chat_id: int) -> bool:
        known = self._forums.get(chat_id)
        if known is None or time.monotonic() - known[1] > _FORUM_CHECK_SECONDS:
            chat = await self._call("getChat", BEST_EFFORT_SECONDS, chat_id=chat_id)
            with _reading():
                known = self._forums[chat_id] = chat.get("is_forum", False), time.monotonic()
        return known[0]

    async def answer_tap(self, tap_id: str, text: str = "", *, alert: bool = False) -> None:
        await self._call(
            "answerCallbackQuery", callback_query_id=tap_id, text=text[:TOAST_LIMIT], show_alert=alert
        )

    async def download(self, file_id: str) -> bytes:
        file = await self._call("getFile", file_id=file_id)
        with _reading():
            path = str(file["file_path"])
        return await self._session.download(path)

    async def is_chat_admin(self, chat_id: int, user_id: int) -> bool:
        member = await self._call("getChatMember", chat_id=chat_id, user_id=user_id)
        with _reading():
            return member["status"] in ("creator", "administrator")

    async def create_topic(self, chat_id: int, name: str) -> int:
        topic = await self._call("createForumTopic", chat_id=chat_id, name=name[:TOPIC_NAME_LIMIT])
        with _reading():
            return int(topic["message_thread_id"])

    async def rename_topic(self, address: Address, name: str) -> None:
        await self._call("editForumTopic", **_place(address), name=name[:TOPIC_NAME_LIMIT])

    async def delete_topic(self, address: Address) -> None:
        await self._call("deleteForumTopic", **_place(address))

    async def topic_is_deleted(self, address: Address) -> bool:
        """True only if Telegram says so of a group's topic. It never raises.

        No method reads a topic, and typing succeeds in a deleted one. Reopening an open topic changes
        nothing, and is refused in other words if the topic is deleted. A closed one is closed again.
        """
        if address.is_private or not address.topic_id:
            return False
        try:
            await self._call("reopenForumTopic", **_place(address))
            await self._call("closeForumTopic", **_place(address))
        except CallFailed as failure:
            return isinstance(failure, Refused) and failure.cause == TelegramCause.TOPIC_GONE
        return False


@contextmanager
def _reading() -> Iterator[None]:
    """A result of the wrong shape says nothing about what Telegram did."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError):
        raise Uncertain(TelegramCause.NO_REPLY) from None


def _place(address: Address) -> dict[str, object]:
    return {"chat_id": address.chat_id, "message_thread_id": address.topic_id or None}


def _text(part: TextPart) -> dict[str, object]:
    return {
        "text": part.text,
        "entities": [entity.model_dump(mode="json") for entity in part.entities] or None,
    }


def _content(part: Part) -> tuple[str, dict[str, object]]:
    match part:
        case TextPart():
            return "sendMessage", {**_text(part), "link_preview_options": NO_PREVIEW}
        case RichPart():
            # The renderer has chosen what is a link; Telegram must not add mentions or commands.
            rich = {"blocks": list(part.blocks), "skip_entity_detection": True}
            return "sendRichMessage", {"rich_message": rich}
        case FilePart():
            content = part.content.encode() if isinstance(part.content, str) else part.content
            return "sendDocument", {"document": BufferedInputFile(content, part.name)}


def _markup(keyboard: Keyboard) -> dict[str, object] | None:
    rows = [[{"text": b.label, "callback_data": b.data, "url": b.url} for b in row] for row in keyboard]
    return {"inline_keyboard": rows} if rows else None
