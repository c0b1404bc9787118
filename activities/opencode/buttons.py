"""OpenCode's buttons. A button names a row and holds no authority: its handler checks who tapped."""

from enum import StrEnum
from typing import TypeVar
from uuid import UUID

from activities.update_context import CallbackContext
from models.failures import Problem
from models.rows import ActorRow
from models.telegram.types import Button

R = TypeVar("R", bound=ActorRow)

# The details of a Restart button.
RECONNECT = "same"  # only look for the terminal's server again
RELOAD = "reload"  # OpenCode answered but failed, which its configuration may explain


class ButtonKind(StrEnum):
    CANCEL = "oc_cancel"
    RETRY = "oc_retry"
    RESTART = "oc_restart"
    FOLD = "oc_fold"
    DECIDE = "oc_decide"
    CHOOSE = "oc_choose"
    REVOKE = "oc_revoke"

    def button(self, label: str, row_id: UUID, detail: object = "") -> Button:
        return Button(label=label, data=f"{self}:{row_id.hex}:{detail}")


def detail_of(tapped: CallbackContext) -> str:
    return tapped.argument.partition(":")[2]


async def tapped_row(tapped: CallbackContext, table: type[R]) -> R:
    row = await tapped.tx.get(table, tapped.row_id) if tapped.row_id else None
    if row is None or row.address != tapped.address or row.workspace_id != tapped.actor.workspace_id:
        raise Problem("This button no longer works.")
    return row
