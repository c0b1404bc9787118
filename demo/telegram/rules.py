"""What the Bot API refuses in a message's text and keyboard, in its own words."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]

TEXT_LIMIT = 4096
CAPTION_LIMIT = 1024
ENTITY_LIMIT = 100
CALLBACK_DATA_BYTES = 64
BUTTON_LIMIT = 100
ENTITY_TYPES = {
    *("bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "text_link"),
    *("blockquote", "expandable_blockquote", "mention", "text_mention", "url", "bot_command"),
}


class Rejection(Exception):
    def __init__(self, status: int, description: str, **parameters: int) -> None:
        self.status = status
        self.body: Json = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


def bad_request(reason: str, **parameters: int) -> Rejection:
    return Rejection(400, f"Bad Request: {reason}", **parameters)


def units(text: str) -> int:
    """Length as Telegram counts it: in UTF-16 code units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def check_text(call: Mapping[str, Any], *, may_be_empty: bool = False) -> tuple[str, list[Json]]:
    """The text and the entities that Telegram keeps."""
    text, entities = call.get("text", ""), call.get("entities", [])
    if "parse_mode" in call:
        raise bad_request("this stand-in takes entities, not parse_mode")
    if not text.strip() and not may_be_empty:
        raise bad_request("message text is empty")
    if units(text) > TEXT_LIMIT:
        raise bad_request("message is too long")
    for entity in entities:
        _check_entity(text, entity)
    return text, entities[:ENTITY_LIMIT]


def covered(text: str, entity: Json) -> str:
    start = entity["offset"] * 2
    return text.encode("utf-16-le")[start : start + entity["length"] * 2].decode("utf-16-le")


def _check_entity(text: str, entity: Json) -> None:
    if entity.get("type") not in ENTITY_TYPES:
        raise bad_request("can't parse MessageEntity: Unsupported type specified")
    offset, length = entity["offset"], entity["length"]
    if offset < 0 or length <= 0 or offset + length > units(text):
        raise bad_request(f"entity beginning at UTF-16 offset {offset} ends after the end of the text")
    try:
        covered(text, entity)
    except UnicodeError:
        raise bad_request("entity begins or ends in a middle of a UTF-16 symbol") from None
    if entity["type"] == "text_link":
        check_url(entity.get("url", ""), "entity URL")


def check_url(url: str, what: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme == "tg" or (
            parts.scheme in ("http", "https") and "." in (parts.hostname or "") and parts.port != 0
        )
    except ValueError:
        valid = False
    if not valid:
        raise bad_request(f"{what} '{url}' is invalid: Wrong HTTP URL")


def check_keyboard(call: Mapping[str, Any]) -> list[list[Json]]:
    rows: list[list[Json]] = call.get("reply_markup", {}).get("inline_keyboard", [])
    buttons = [button for row in rows for button in row]
    if len(buttons) > BUTTON_LIMIT:
        raise bad_request("reply markup is too long")
    for button in buttons:
        if not button.get("text") or ("url" in button) == ("callback_data" in button):
            raise bad_request("text buttons are unallowed in the inline keyboard")
        if "url" in button:
            check_url(button["url"], "inline keyboard button URL")
        elif not 1 <= len(button["callback_data"].encode()) <= CALLBACK_DATA_BYTES:
            raise bad_request("BUTTON_DATA_INVALID")
    return rows
