"""Receives GitHub's webhooks. Nothing is read from a body until its signature is verified."""

from fastapi import APIRouter, HTTPException, Request, Response

from activities.github.webhooks import is_from_github, receive
from api.dependencies import CurrentDesk

_NAME_LIMIT = 100
_MALFORMED = "The body is not the JSON that GitHub sends for this event, or is over 200 levels deep."

router = APIRouter()


@router.post("/webhooks/github", status_code=204, tags=["webhooks"])
async def github_webhook(request: Request, desk: CurrentDesk) -> Response:
    """Called by GitHub, which signs the body with the App's webhook secret."""
    signature = request.headers.get("X-Hub-Signature-256")
    if not (signature and await is_from_github(desk, body := await request.body(), signature)):
        raise HTTPException(401, "The signature does not match the GitHub App's webhook secret.")
    name, delivery_id = (request.headers.get(f"X-GitHub-{header}", "") for header in ("Event", "Delivery"))
    if not all(0 < len(value) <= _NAME_LIMIT for value in (name, delivery_id)):
        raise HTTPException(400, "X-GitHub-Event and X-GitHub-Delivery are required.")
    try:
        await receive(desk, name, delivery_id, body)
    except ValueError:
        raise HTTPException(400, _MALFORMED) from None
    return Response(status_code=204)
