"""Retention is one of a workspace's settings."""

from collections.abc import Sequence

from activities.privacy.commands import period
from activities.update_context import UpdateContext
from activities.workspaces.options import Options
from models.privacy import Retention


async def _lines(exchange: UpdateContext) -> Sequence[str]:
    return [f"Conversations are kept for {await period(exchange)}: /privacy"]


OPTIONS = Options(sections=[Retention], lines=_lines)
