"""The two ways to a card of changes: the model's tool, and a button."""

from typing import Annotated

from pydantic import Field, WithJsonSchema

from activities.approvals.cards import propose
from activities.changes.action import MAKE_CHANGES
from activities.changes.authorization import open_writer
from activities.changes.drafting import draft
from activities.github.read_tools import InRepository
from activities.tools.tool import ToolUse, tool
from activities.update_context import CallbackContext
from models.failures import Problem
from models.github.changes import MOST_CHANGES, ChangeKind, ChangeRequest
from models.repositories import Repository

_VALUE = (
    "labels or logins, comma-separated (`me` is the person); title; milestone; review text; "
    "close: completed, not_planned or duplicate of #N; merge: merge, squash or rebase; "
    "rerun without number: branch or run address"
)
# Spelled out, because a generated schema would use $ref, which some providers refuse.
_SCHEMA = {
    "type": "object",
    "properties": {
        "action": {
            "type": "string",
            "enum": [kind.value for kind in ChangeKind],
            "description": "what to do",
        },
        "number": {"type": "integer", "description": "of the issue or pull request"},
        "value": {"type": "string", "description": _VALUE},
    },
    "required": ["action"],
}


class ChangeArguments(InRepository):
    changes: list[Annotated[ChangeRequest, WithJsonSchema(_SCHEMA)]] = Field(
        min_length=1, max_length=MOST_CHANGES, description="made in this order"
    )


@tool
async def propose_changes(use: ToolUse, wanted: ChangeArguments) -> str:
    """Shows one card for all changes to issues, pull requests and CI. Approve or merge only if asked to."""
    desk, run = use.desk, use.run
    if run.final_only and any(request.action.needs_merging_on for request in wanted.changes):
        raise Problem("An automation never approves or merges.")
    changes = await draft(await open_writer(desk, run.actor, wanted.repo), wanted.changes)
    async with desk.db.transaction() as tx:
        await propose(
            desk, tx, use.key, run.actor, MAKE_CHANGES, changes, subject_id=run.id, reply_to=run.reply_to
        )
    return "The person now sees the card with Approve and Reject. Nothing has changed yet."


async def propose_from_button(tapped: CallbackContext, repository: Repository, request: ChangeRequest) -> str:
    """Returns the toast. It reads GitHub, so the callback must be slow."""
    changes = await draft(await open_writer(tapped.desk, tapped.actor, repository.id), [request])
    await propose(tapped.desk, tapped.tx, tapped.key, tapped.actor, MAKE_CHANGES, changes)
    return "See the card."
