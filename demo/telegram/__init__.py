"""A local Telegram, as strict as the real Bot API, with seats for the people who talk to the bot."""

from demo.telegram.chats import Draft, Message
from demo.telegram.seats import Group, Seat
from demo.telegram.server import Call, TelegramStandIn, refusal, too_many_requests

__all__ = ["Call", "Draft", "Group", "Message", "Seat", "TelegramStandIn", "refusal", "too_many_requests"]
