"""The Bot API in RepoDesk's terms. No call is ever retried, and no failure carries the token."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from aiogram import methods
from aiogram.types import BotCommand, BufferedInputFile

from infra.telegram.session import CALL_SECONDS, NotModified, Session, plain
from infra.telegram.updates import UPDATE_KINDS
from models.failures import Refused, Uncertain
from models.parts import FilePart, Part, RichPart, TextPart
from models.telegram import Address, BotIdentity, Keyboard, RawUpdate, TelegramCause, Webhook

POLL_GRACE_SECONDS = 5
BEST_EFFORT_SECONDS = 2
TOAST_LIMIT = 200
TOPIC_NAME_LIMIT = 128
NO_PREVIEW = {"is_disabled": True}


class Telegram:
    def __init__(self, token: str, api_root: str | None) -> None:
        self._session = Session(token, api_root)
        self._call = self._session.call
        self.bot_id = self._session.bot_id

    async def close(self) -> None:
        await self._session.close()

    async def me(self) -> BotIdentity:
        me = await self._call(methods.GetMe())
        return BotIdentity(
            id=me.id, username=me.username or "", reads_all_messages=bool(me.can_read_all_group_messages)
        )

    async def set_commands(self, commands: Sequence[tuple[str, str]]) -> None:
        menu = [BotCommand(command=name, description=description) for name, description in commands]
        await self._call(methods.SetMyCommands(commands=menu))

    async def updates(self, offset: int | None, wait: int) -> list[RawUpdate]:
        """Confirms every update before `offset`. A poll that hangs ends in Uncertain."""
        poll = plain("getUpdates", offset=offset, timeout=wait, allowed_updates=list(UPDATE_KINDS))
        updates = await self._call(poll, wait + POLL_GRACE_SECONDS)
        return [RawUpdate(id=update["update_id"], body=json.dumps(update)) for update in updates]

    async def webhook(self) -> Webhook:
        info = await self._call(methods.GetWebhookInfo())
        return Webhook(url=info.url, pending=info.pending_update_count, last_error=info.last_error_message)

    async def set_webhook(self, url: str, secret: str) -> None:
        # One connection, because Telegram keeps updates in order only within one.
        await self._call(
            methods.SetWebhook(
                url=url, secret_token=secret, allowed_updates=list(UPDATE_KINDS), max_connections=1
            )
        )

    async def delete_webhook(self) -> None:
        """Updates that are waiting stay, for the next poll."""
        await self._call(methods.DeleteWebhook())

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
        name, content = _content(part)
        reply = {"message_id": reply_to, "allow_sending_without_reply": True} if reply_to else None
        call = plain(
            name,
            **_place(address),
            **content,
            reply_markup=_markup(keyboard),
            reply_parameters=reply,
            disable_notification=silent or None,
        )
        match await self._call(call):
            case {"message_id": int(message_id)}:
                return message_id
        raise Uncertain(TelegramCause.NO_REPLY)

    async def edit(
        self, chat_id: int, message_id: int, part: TextPart, *, keyboard: Keyboard = (), quick: bool = False
    ) -> None:
        await self._change(
            plain(
                "editMessageText",
                chat_id=chat_id,
                message_id=message_id,
                **_text(part),
                link_preview_options=NO_PREVIEW,
                reply_markup=_markup(keyboard),
            ),
            BEST_EFFORT_SECONDS if quick else CALL_SECONDS,
        )

    async def edit_keyboard(self, chat_id: int, message_id: int, keyboard: Keyboard = ()) -> None:
        await self._change(
            plain(
                "editMessageReplyMarkup",
                chat_id=chat_id,
                message_id=message_id,
                reply_markup=_markup(keyboard),
            )
        )

    async def delete(self, chat_id: int, message_id: int) -> None:
        await self._call(methods.DeleteMessage(chat_id=chat_id, message_id=message_id))

    async def draft(self, address: Address, draft_id: int, part: TextPart | None = None) -> None:
        """Shows an answer in the making, with Stop. Without a part, Telegram's thinking placeholder."""
        content = _text(part) if part else {}
        call = plain("sendMessageDraft", **_place(address), draft_id=draft_id, can_stop=True, **content)
        await self._call(call, BEST_EFFORT_SECONDS)

    async def typing(self, address: Address) -> None:
        await self._call(plain("sendChatAction", **_place(address), action="typing"), BEST_EFFORT_SECONDS)

    async def answer_tap(self, tap_id: str, text: str = "", *, alert: bool = False) -> None:
        await self._call(
            methods.AnswerCallbackQuery(callback_query_id=tap_id, text=text[:TOAST_LIMIT], show_alert=alert)
        )

    async def download(self, file_id: str) -> bytes:
        file = await self._call(methods.GetFile(file_id=file_id))
        if not file.file_path:
            raise Refused(TelegramCause.BAD_REQUEST)
        return await self._session.download(file.file_path)

    async def is_chat_admin(self, chat_id: int, user_id: int) -> bool:
        member = await self._call(plain("getChatMember", chat_id=chat_id, user_id=user_id))
        return member["status"] in ("creator", "administrator")

    async def create_topic(self, chat_id: int, name: str) -> int:
        topic = await self._call(methods.CreateForumTopic(chat_id=chat_id, name=name[:TOPIC_NAME_LIMIT]))
        return topic.message_thread_id

    async def rename_topic(self, address: Address, name: str) -> None:
        await self._change(plain("editForumTopic", **_place(address), name=name[:TOPIC_NAME_LIMIT]))

    async def close_topic(self, address: Address) -> None:
        await self._change(plain("closeForumTopic", **_place(address)))

    async def reopen_topic(self, address: Address) -> None:
        await self._change(plain("reopenForumTopic", **_place(address)))

    async def delete_topic(self, address: Address) -> None:
        await self._call(plain("deleteForumTopic", **_place(address)))

    async def _change(self, call: methods.TelegramMethod[Any], seconds: float = CALL_SECONDS) -> None:
        with suppress(NotModified):
            await self._call(call, seconds)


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
            return "sendDocument", {"document": BufferedInputFile(part.content.encode(), part.name)}


def _markup(keyboard: Keyboard) -> dict[str, object] | None:
    rows = [[{"text": b.label, "callback_data": b.data, "url": b.url} for b in row] for row in keyboard]
    return {"inline_keyboard": rows} if rows else None
