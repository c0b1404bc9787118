"""GitHub's ways of writing times and errors."""

from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

BODY_LIMIT = 65_536


class ApiError(Exception):
    def __init__(self, status: int, message: str, *errors: object) -> None:
        super().__init__(message, *errors)
        self.status = status
        self.headers: dict[str, str] = {}
        self.body: Json = {"message": message, "status": str(status)} | ({"errors": errors} if errors else {})


def not_found() -> ApiError:
    return ApiError(404, "Not Found")


def invalid(field: str, message: str) -> ApiError:
    return ApiError(422, "Validation Failed", {"code": "custom", "field": field, "message": message})


def now() -> datetime:
    """GitHub's clock has whole seconds, so things that happen together share a time."""
    return datetime.now(UTC).replace(microsecond=0)


def stamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None
