"""Turns every error into an RFC 9457 problem document, which never repeats what was sent."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from infra.db.database import is_outage
from infra.logs import log
from models.failures import (
    CallFailed,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Problem,
    Stale,
    TooOften,
    Unauthenticated,
)
from models.frozen import Frozen

MEDIA_TYPE = "application/problem+json"
_STATUSES = {Unauthenticated: 401, Forbidden: 403, NotFound: 404, Conflict: 409, TooOften: 429}
_MOST_ERRORS = 20


class FieldError(Frozen):
    field: str
    detail: str


class ProblemDocument(Frozen):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: Sequence[FieldError] = ()


def status_of(problem: Problem) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(problem, kind)), 422)


def explain_errors(app: FastAPI) -> None:
    for kind in (
        Problem,
        CallFailed,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        DBAPIError,
        Exception,
    ):
        app.add_exception_handler(kind, explain)


async def explain(request: Request, error: Exception) -> JSONResponse:
    match error:
        case Problem():
            return _from_problem(error)
        case RequestValidationError():
            errors = [_field_error(each["loc"], each["msg"]) for each in error.errors()[:_MOST_ERRORS]]
            return _document(422, " ".join(f"{each.field}: {each.detail}." for each in errors), errors)
        case HTTPException(__cause__=RecursionError()):
            return _document(400, "The body's JSON is nested too deeply. The limit is about 900 levels.")
        case ClientDisconnect():
            return _document(400, "The connection closed before the body's end.")
        case HTTPException():
            return _document(error.status_code, error.detail, headers=error.headers)
        case CallFailed():
            return _document(424, f"A service that this needs did not do its part ({error.cause}).")
        case DBAPIError() if _state(error).startswith("22"):
            return _document(422, "A value is out of range, or holds a character that cannot be stored.")
        case DBAPIError() if _state(error) in ("23503", "23505"):
            return _document(409, "That clashes with something that exists or has just been removed.")
    log.error("request_failed", route=getattr(request.scope.get("route"), "name", None), error=error)
    if is_outage(error):
        return _document(503, "The database is not available. Try again soon.", headers={"Retry-After": "5"})
    return _document(500, "RepoDesk failed to handle this request. Its log says where.")


def _from_problem(problem: Problem) -> JSONResponse:
    status, detail = status_of(problem), str(problem)
    match problem:
        case Invalid():
            return _document(status, detail, [FieldError(field=problem.field, detail=detail)])
        case Stale():
            return _document(status, detail, kind="urn:repodesk:stale")
        case Unauthenticated():
            return _document(status, detail, headers={"WWW-Authenticate": "Bearer"})
        case TooOften():
            return _document(status, detail, headers={"Retry-After": str(problem.retry_after)})
    return _document(status, detail)


def _state(error: DBAPIError) -> str:
    return str(getattr(error.orig, "sqlstate", ""))


def _field_error(place: Sequence[str | int], message: str) -> FieldError:
    path = place[1:] if len(place) > 1 and isinstance(place[1], str) else place[:1]
    field = ".".join(map(str, path))[:100].encode(errors="replace").decode()
    return FieldError(field=field, detail=message.removeprefix("Value error, ").rstrip("."))


def _document(
    status: int,
    detail: str,
    errors: Sequence[FieldError] = (),
    *,
    kind: str = "about:blank",
    headers: Mapping[str, str] | None = None,
) -> JSONResponse:
    document = ProblemDocument(
        type=kind, title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors
    )
    return JSONResponse(document.model_dump(mode="json"), status, headers, MEDIA_TYPE)
