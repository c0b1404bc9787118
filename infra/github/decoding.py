"""Parses GitHub's JSON. One odd character or one odd item never fails a whole list."""

import json
import re
from functools import cache
from typing import Any, TypeVar, cast, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from infra.logs import log

T = TypeVar("T")

_ESCAPED_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")


def decode(content: bytes) -> Any:
    """Half a surrogate pair, which JSON allows and UTF-8 does not, becomes U+FFFD. Raises ValueError."""
    try:
        data = json.loads(content)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not _ESCAPED_SURROGATE.search(content):
        return data
    text = json.dumps(data, ensure_ascii=False)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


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
