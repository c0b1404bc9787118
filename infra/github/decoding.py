"""Parses GitHub's JSON. One odd character or one odd item never fails a whole list."""

import re
from functools import cache
from typing import Any, TypeVar, cast, get_args, get_origin

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from infra.logs import log

T = TypeVar("T")

# An escaped backslash and a whole pair are matched too, so that neither is taken for half a pair.
_ESCAPES = re.compile(rb"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F]\w\w")


def decode(content: bytes) -> Any:
    """Half a surrogate pair, which JSON allows and UTF-8 does not, becomes U+FFFD. Raises ValueError."""
    return from_json(_ESCAPES.sub(lambda escape: escape[1] or rb"\ufffd", content))


def validate(data: Any, shape: type[T]) -> T:
    """Raises ValueError, except for an item of a list, which is logged and left out."""
    if get_origin(shape) is not list or not isinstance(data, list):
        return cast(T, _adapter(shape).validate_python(data))  # type: ignore[arg-type]
    [item_shape], items = get_args(shape), []
    for item in data:
        try:
            items.append(_adapter(item_shape).validate_python(item))
        except ValidationError:
            log.warning("github_item_skipped", kind=item_shape.__name__)
    return cast(T, items)


@cache
def _adapter(shape: object) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
