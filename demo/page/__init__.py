"""A chat in the browser that takes the place of a Telegram client."""

from demo.page.server import ChatPage

__all__ = ["ChatPage"]
