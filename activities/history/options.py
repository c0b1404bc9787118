"""What /settings says about threads and capture."""

from collections.abc import Sequence

from activities.chat.threads import DIGEST
from activities.update_context import UpdateContext
from activities.workspaces.options import Options
from infra.db import history


async def _lines(exchange: UpdateContext) -> Sequence[str]:
    if exchange.address.is_private:
        return []
    is_on = await history.capture_of(exchange.tx, exchange.address.chat_id)
    return [f"Capture of this group's other messages: {'on' if is_on else 'off'} (/capture)"]


OPTIONS = Options(switches=[DIGEST], lines=_lines)
