"""A call that belongs to no request has a deadline all the same, so an endless reply holds nothing up."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn

from models.completions import ModelCause
from models.failures import Refused


def cut_after(seconds: float) -> Callable[[], Awaitable[NoReturn]]:
    """An `interruption` for a model call."""

    async def interruption() -> NoReturn:
        await asyncio.sleep(seconds)
        raise Refused(ModelCause.TIMEOUT)

    return interruption
