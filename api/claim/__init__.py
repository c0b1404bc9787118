"""The page behind a claim or recovery link. Looking at it uses nothing up, so a link preview does no harm."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import FileResponse, HTMLResponse
from jinja2 import Environment, FileSystemLoader
from pydantic import ValidationError

from activities.desk import Desk
from activities.operators.sessions import access_claim, claim_account
from api.cookies import Visiting, set_session_cookie
from api.dependencies import CurrentDesk
from models.operator_views import NAME_RULE, SHORTEST_PASSWORD, Claim
from models.problems import Invalid, NotFound

router = APIRouter(prefix="/admin", include_in_schema=False)

_HERE = Path(__file__).parent
_TEMPLATES = Environment(loader=FileSystemLoader(_HERE), autoescape=True)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; "
        "base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",  # under "no-referrer", a form would come from the origin "null"
}
_RULES = {"name": f"Use {NAME_RULE}.", "password": f"Use {SHORTEST_PASSWORD} to 1,024 characters."}
Typed = Annotated[str, Form()]


@router.get("/claim.css")
async def claim_style() -> FileResponse:
    return FileResponse(_HERE / "claim.css")


@router.get("/claim/{token}")
async def claim_page(desk: CurrentDesk, token: str) -> HTMLResponse:
    return await _form(desk, token)


@router.post("/claim/{token}")
async def submit_claim(
    desk: CurrentDesk,
    visitor: Visiting,
    token: str,
    name: Typed = "",
    password: Typed = "",
    again: Typed = "",
) -> HTMLResponse:
    try:
        claim = Claim(token=token, name=name, password=password)
        if again != password:
            raise Invalid("again", "The two passwords differ.")
        session = await claim_account(desk.db, visitor, claim)
    except ValidationError as invalid:
        fields = {error["loc"][0] for error in invalid.errors()}
        return await _form(
            desk, token, name, {field: rule for field, rule in _RULES.items() if field in fields}
        )
    except Invalid as invalid:
        return await _form(desk, token, name, {invalid.field: str(invalid)})
    except NotFound:
        return _page(404, gone=True)
    response = _page(200, signed_in=session.view.operator.name)
    set_session_cookie(response, desk, session)
    return response


async def _form(
    desk: Desk, token: str, name: str | None = None, errors: dict[str, str] | None = None
) -> HTMLResponse:
    try:
        async with desk.db.transaction() as tx:
            operator, _ = await access_claim(tx, token)
    except NotFound:
        return _page(404, gone=True)
    return _page(
        422 if errors else 200,
        name=operator.name if name is None else name,
        recovering=operator.claimed,
        errors=errors or {},
        shortest=SHORTEST_PASSWORD,
    )


def _page(status: int, **values: object) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template("claim.html").render(values), status, _HEADERS)
