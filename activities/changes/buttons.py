"""Buttons that lead to the card for a pull request's next step."""

import re
from uuid import UUID

from activities.changes.proposals import propose_from_button
from activities.feature import Callback
from activities.repositories.buttons import tapped_repository
from activities.update_context import CallbackContext
from models.github.changes import ChangeKind, ChangeRequest
from models.telegram.types import Button

_LABELS = {ChangeKind.READY: "Mark ready", ChangeKind.APPROVE: "Approve", ChangeKind.MERGE: "Merge"}
_DETAIL = re.compile(rf"({'|'.join(_LABELS)}):([0-9]{{1,9}})")


def pull_button(kind: ChangeKind, repository_id: UUID, number: int, suffix: str = "") -> Button:
    """A READY, APPROVE or MERGE button. The label ends in `suffix`, or else in the number."""
    return PULL_STEP.button(f"{_LABELS[kind]} {suffix or f'#{number}'}", repository_id, f"{kind}:{number}")


async def _propose(tapped: CallbackContext) -> str:
    repository, detail = await tapped_repository(tapped)
    if not (found := _DETAIL.fullmatch(detail)):
        return "This button no longer works."
    return await propose_from_button(
        tapped, repository, ChangeRequest(action=ChangeKind(found[1]), number=int(found[2]))
    )


PULL_STEP = Callback("pull_step", _propose, slow=True)
