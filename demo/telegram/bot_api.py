"""The Bot API's methods, each refusing what the real one refuses."""

import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from demo.standin import Payload
from demo.telegram.chats import Chat, Draft, File, Message, Topic
from demo.telegram.feed import Feed
from demo.telegram.flood import Flood
from demo.telegram.rich import check_rich
from demo.telegram.rules import CAPTION_LIMIT, Json, Rejection, bad_request, check_keyboard, check_text, units

DOWNLOAD_LIMIT = 20 * 2**20
TAP_SECONDS = 150
GENERAL_THREAD_ID = 1


@dataclass
class OpenTap:
    at: float
    toast: str | None = None


class BotApi:
    def __init__(self, bot: Json, feed: Feed) -> None:
        self.bot = bot
        self.feed = feed
        self.flood = Flood()
        self.privacy_mode = False
        self.chats: dict[int, Chat] = {}
        self.files: dict[str, File] = {}
        self.taps: dict[str, OpenTap] = {}
        self.commands: list[Json] = []
        self.methods: dict[str, Callable[[Payload], object]] = {
            "getMe": self._get_me,
            "setMyCommands": self._set_commands,
            "getWebhookInfo": self._webhook_info,
            "setWebhook": feed.set_webhook,
            "deleteWebhook": feed.set_webhook,
            "sendMessage": self._send_message,
            "sendRichMessage": self._send_rich,
            "sendDocument": self._send_document,
            "sendMessageDraft": self._send_draft,
            "sendChatAction": self._send_action,
            "editMessageText": self._edit_text,
            "editMessageReplyMarkup": self._edit_keyboard,
            "deleteMessage": self._delete_message,
            "answerCallbackQuery": self._answer_tap,
            "getFile": self._get_file,
            "getChat": lambda call: self._chat(call).json(),
            "getChatMember": self._get_member,
            "createForumTopic": self._create_topic,
            "editForumTopic": lambda call: self._change_topic(call, "name", _topic_name(call)),
            "closeForumTopic": lambda call: self._change_topic(call, "closed", True),
            "reopenForumTopic": lambda call: self._change_topic(call, "closed", False),
            "deleteForumTopic": lambda call: self._change_topic(call, "deleted", True),
        }

    def store(self, name: str, content: bytes, size: int | None = None) -> File:
        file = File(secrets.token_urlsafe(12), name, content, size or len(content))
        self.files[file.id] = file
        return file

    def _get_me(self, _: Payload) -> Json:
        return self.bot | {"can_join_groups": True, "can_read_all_group_messages": not self.privacy_mode}

    def _set_commands(self, call: Payload) -> None:
        if len(call["commands"]) > 100:
            raise bad_request("BOT_COMMANDS_TOO_MUCH")
        for command in call["commands"]:
            if not re.fullmatch(r"[a-z0-9_]{1,32}", command["command"]):
                raise bad_request("BOT_COMMAND_INVALID")
            if not 1 <= len(command["description"]) <= 256:
                raise bad_request("BOT_COMMAND_DESCRIPTION_INVALID")
        self.commands = call["commands"]

    def _webhook_info(self, _: Payload) -> Json:
        feed = self.feed
        info = {
            "url": feed.webhook_url,
            "has_custom_certificate": False,
            "pending_update_count": len(feed.pending),
        }
        return info | ({"last_error_message": feed.webhook_error} if feed.webhook_error else {})

    def _send_message(self, call: Payload) -> Json:
        text, entities = check_text(call)
        return self._post(call, text=text, entities=entities)

    def _send_rich(self, call: Payload) -> Json:
        reading = check_rich(call["rich_message"])
        return self._post(call, text="\n".join(reading.lines), blocks=call["rich_message"]["blocks"])

    def _send_document(self, call: Payload) -> Json:
        name, content = call[call["document"].removeprefix("attach://")]
        if not content:
            raise bad_request("file must be non-empty")
        if units(call.get("caption", "")) > CAPTION_LIMIT:
            raise bad_request("message caption is too long")
        file = self.store(name, content)
        document = {"file_id": file.id, "file_unique_id": file.id, "file_name": name, "file_size": file.size}
        return self._post(call, text=call.get("caption", ""), file=file, extra={"document": document})

    def _post(self, call: Payload, **content: Any) -> Json:
        chat, topic_id = self._place(call)
        message = Message(
            author=self.bot,
            topic_id=topic_id,
            keyboard=check_keyboard(call),
            reply_to=_reply_target(chat, call),
            silent=call.get("disable_notification", False),
            **content,
        )
        self.flood.check(chat.id, counts=True)
        return chat.message_json(chat.add(message))

    def _send_draft(self, call: Payload) -> None:
        chat, topic_id = self._place(call)
        if not chat.is_private:
            raise bad_request("TEXTDRAFT_PEER_INVALID")
        if not call.get("draft_id"):
            raise bad_request("RANDOM_ID_INVALID")
        text, entities = check_text(call, may_be_empty=True)
        self.flood.check(chat.id, counts=False)
        can_stop = call.get("can_stop", False)
        chat.drafts.append(
            Draft(id=call["draft_id"], topic_id=topic_id, text=text, entities=entities, can_stop=can_stop)
        )

    def _send_action(self, call: Payload) -> None:
        """It succeeds for any thread id, even a deleted topic's. General shows it only under id 1."""
        chat, thread_id = self._chat(call), call.get("message_thread_id", 0)
        self.flood.check(chat.id, counts=False)
        if thread_id or not chat.forum:
            chat.typing_at[0 if chat.forum and thread_id == GENERAL_THREAD_ID else thread_id] = (
                time.monotonic()
            )

    def _edit_text(self, call: Payload) -> Json:
        return self._edit(call, check_text(call))

    def _edit_keyboard(self, call: Payload) -> Json:
        return self._edit(call, None)

    def _edit(self, call: Payload, content: tuple[str, list[Json]] | None) -> Json:
        chat = self._chat(call)
        message, keyboard = chat.find(call["message_id"], "edit"), check_keyboard(call)
        if not message.from_bot:
            raise bad_request("message can't be edited")
        if content and message.file:
            raise bad_request("there is no text in the message to edit")
        if keyboard == message.keyboard and content in (None, (message.text, message.entities)):
            raise bad_request("message is not modified")
        self.flood.check(chat.id, counts=True, edit=True)
        message.replace_keyboard(keyboard)
        if content:
            (message.text, message.entities), message.blocks = content, None
        return chat.message_json(message)

    def _delete_message(self, call: Payload) -> None:
        self._chat(call).find(call["message_id"], "delete").deleted = True

    def _answer_tap(self, call: Payload) -> None:
        tap = self.taps.get(call["callback_query_id"])
        if tap is None or tap.toast is not None or time.monotonic() - tap.at > TAP_SECONDS:
            raise bad_request("query is too old and response timeout expired or query ID is invalid")
        if len(call.get("text", "")) > 200:
            raise bad_request("MESSAGE_TOO_LONG")
        tap.toast = call.get("text", "")

    def _get_file(self, call: Payload) -> Json:
        if (file := self.files.get(call["file_id"])) is None:
            raise bad_request("invalid file_id")
        if file.size > DOWNLOAD_LIMIT:
            raise bad_request("file is too big")
        return {
            "file_id": file.id,
            "file_unique_id": file.id,
            "file_size": file.size,
            "file_path": f"files/{file.id}",
        }

    def _get_member(self, call: Payload) -> Json:
        status = "administrator" if call["user_id"] in self._chat(call).admins else "member"
        return {"status": status, "user": {"id": call["user_id"], "is_bot": False, "first_name": "Member"}}

    def _create_topic(self, call: Payload) -> Json:
        chat = self._chat(call)
        if not chat.forum and not chat.is_private:
            raise bad_request("the chat is not a forum")
        name, topic_id = _topic_name(call), chat.next_id()
        chat.topics[topic_id] = Topic(name)
        return {"message_thread_id": topic_id, "name": name, "icon_color": 0x6FB9F0}

    def _change_topic(self, call: Payload, attribute: str, value: object) -> None:
        topic = self._chat(call).topics.get(call["message_thread_id"])
        if topic is None or topic.deleted:
            raise bad_request("TOPIC_ID_INVALID")
        if getattr(topic, attribute) == value:
            raise bad_request("TOPIC_NOT_MODIFIED")
        setattr(topic, attribute, value)

    def _chat(self, call: Payload) -> Chat:
        if (chat := self.chats.get(call["chat_id"])) is None:
            raise bad_request("chat not found")
        if chat.id != call["chat_id"]:
            raise bad_request("group chat was upgraded to a supergroup chat", migrate_to_chat_id=chat.id)
        if chat.shut_out:
            reason = "blocked by the user" if chat.is_private else "kicked from the group chat"
            raise Rejection(403, f"Forbidden: bot was {reason}")
        return chat

    def _place(self, call: Payload) -> tuple[Chat, int]:
        chat, topic_id = self._chat(call), call.get("message_thread_id", 0)
        if topic_id:
            topic = chat.topics.get(topic_id)
            if topic is None or topic.deleted:
                raise bad_request("message thread not found")
            if topic.closed:
                raise bad_request("TOPIC_CLOSED")
        return chat, topic_id


def _reply_target(chat: Chat, call: Payload) -> int | None:
    if not (reply := call.get("reply_parameters")):
        return None
    try:
        return chat.find(reply["message_id"], "be replied").id
    except Rejection:
        if reply.get("allow_sending_without_reply"):
            return None
        raise


def _topic_name(call: Payload) -> str:
    if not 1 <= len(name := str(call.get("name", ""))) <= 128:
        raise bad_request("TOPIC_TITLE_EMPTY")
    return name
