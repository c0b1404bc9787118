"""Retention is one of a workspace's settings."""

from collections.abc import Sequence

from activities.exchange import Exchange
from activities.privacy.command import period
from activities.workspaces.options import Options
from models.privacy import Retention


async def _lines(exchange: Exchange) -> Sequence[str]:
    return [f"Conversations are kept for {await period(exchange)}: /privacy"]


OPTIONS = Options(sections=[Retention], lines=_lines)
