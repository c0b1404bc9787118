"""Renders Markdown as Telegram messages: deterministic, within every limit, and thread-safe."""

from infra.telegram.render.messages import render, render_one

__all__ = ["render", "render_one"]
