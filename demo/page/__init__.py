"""A chat in the browser that takes the place of a Telegram client."""

from demo.page.server import ChatPage
from demo.page.tour import TourStep

__all__ = ["ChatPage", "TourStep"]
