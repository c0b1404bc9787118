"""Renders a page: escaped, and under a content security policy that allows only the panel's scripts."""

import json
import secrets
from functools import partial
from pathlib import Path

import segno
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader

from api.panel import causes, formatting

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",  # under "no-referrer", a form would come from the origin "null"
}


def _qr_code(url: str) -> str:
    return segno.make(url).svg_data_uri(scale=5, light="#fff")


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"MONEY": formatting.MONEY, "new_key": secrets.token_urlsafe}
_TEMPLATES.tests |= {"moment": formatting.is_moment, "amount": formatting.is_amount, "id": formatting.is_id}
_TEMPLATES.filters |= {
    "ago": formatting.ago,
    "as_json": partial(json.dumps, ensure_ascii=False, indent=2),
    "cause": causes.explain,
    "cell": formatting.cell,
    "label": formatting.label,
    "money": formatting.money,
    "pick": formatting.pick,
    "qr_code": _qr_code,
    "sentence": formatting.sentence,
    "spend": formatting.spend,
    "span": formatting.span,
    "tone": formatting.tone,
}


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(template).render(values), status, _HEADERS)
