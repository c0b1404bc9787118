"""Markdown becomes Telegram messages: the same parts every time, within every limit, from any thread."""

from infra.telegram.render.messages import render, render_one

__all__ = ["render", "render_one"]
