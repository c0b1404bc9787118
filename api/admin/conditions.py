"""Conditions. `/overview` lists them."""

from uuid import UUID

from fastapi import APIRouter

from activities.conditions import admin
from api.dependencies import SignedIn
from models.conditions import ConditionView

router = APIRouter(tags=["overview"])


@router.post("/conditions/{condition_id}/dismiss")
async def dismiss_condition(caller: SignedIn, condition_id: UUID) -> ConditionView:
    """Sets it aside until it grows, or ends and begins again. Its end is still announced."""
    return await admin.dismiss(caller, condition_id)
