"""Checks a rich message against the Bot API's limits, and reads out its text and links."""

from dataclasses import dataclass, field
from typing import Any

from demo.telegram.rules import Json, bad_request, check_url, units

TEXT_LIMIT = 32_768
BLOCK_LIMIT = 500
DEPTH_LIMIT = 16
COLUMN_LIMIT = 20
STYLES = {
    "bold",
    "italic",
    "underline",
    "strikethrough",
    "spoiler",
    "code",
    "marked",
    "subscript",
    "superscript",
}


@dataclass
class RichReading:
    lines: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    length: int = 0
    blocks: int = 0  # list items and table rows count too

    def read(self, blocks: list[Json], depth: int = 1) -> None:
        for block in blocks:
            self._count(depth)
            self._block(block, depth)

    def _block(self, block: Json, depth: int) -> None:
        match block:
            case {"type": "paragraph" | "pre" | "footer" | "expandable_blockquote", "text": text}:
                self.lines.append(self._inline(text, depth))
            case {"type": "heading", "text": text, "size": 1 | 2 | 3 | 4 | 5 | 6}:
                self.lines.append(self._inline(text, depth))
            case {"type": "blockquote", "blocks": [_, *_]}:
                self.read(block["blocks"], depth + 1)
            case {"type": "list", "items": [_, *_]}:
                for item in block["items"]:
                    self._count(depth)
                    self.read(item["blocks"], depth + 1)
            case {"type": "table", "cells": [_, *_]}:
                for row in block["cells"]:
                    self._row(row, depth)
            case {"type": "divider"}:
                pass
            case _:
                raise bad_request("can't parse InputRichBlock")

    def _row(self, row: list[Json], depth: int) -> None:
        self._count(depth)
        if len(row) > COLUMN_LIMIT:
            raise bad_request("RICH_MESSAGE_TABLE_TOO_WIDE")
        for cell in row:
            if cell.get("align") not in ("left", "center", "right"):
                raise bad_request("can't parse RichBlockTableCell: invalid align")
            if cell.get("valign") not in ("top", "middle", "bottom"):
                raise bad_request("can't parse RichBlockTableCell: invalid valign")
        self.lines.append(" | ".join(self._inline(cell.get("text", ""), depth) for cell in row))

    def _inline(self, text: Any, depth: int) -> str:
        _check_depth(depth)
        match text:
            case str():
                self.length += units(text)
                return text
            case list():
                return "".join(self._inline(piece, depth) for piece in text)
            case {"type": "url", "text": inner, "url": url}:
                check_url(url, "rich text URL")
                self.links.append(url)
                return self._inline(inner, depth + 1)
            case {"type": style, "text": inner} if style in STYLES:
                return self._inline(inner, depth + 1)
        raise bad_request("can't parse RichText")

    def _count(self, depth: int) -> None:
        _check_depth(depth)
        self.blocks += 1
        if self.blocks > BLOCK_LIMIT:
            raise bad_request("RICH_MESSAGE_TOO_MANY_BLOCKS")


def _check_depth(depth: int) -> None:
    if depth > DEPTH_LIMIT:
        raise bad_request("RICH_MESSAGE_TOO_DEEP")


def check_rich(message: Json) -> RichReading:
    if not message.get("blocks") or "html" in message or "markdown" in message:
        raise bad_request("rich message must be a non-empty list of blocks")
    reading = RichReading()
    reading.read(message["blocks"])
    if reading.length > TEXT_LIMIT:
        raise bad_request("RICH_MESSAGE_TEXT_TOO_LONG")
    return reading
