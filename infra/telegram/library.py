"""aiogram, imported without building validators for the hundreds of types that RepoDesk never uses.

Importing it builds them all, which takes seconds and over 100 MB. Any that is needed builds on first use.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

__all__ = [
    "PRODUCTION",
    "AiohttpSession",
    "Bot",
    "BufferedInputFile",
    "TelegramAPIServer",
    "TelegramMethod",
    "exceptions",
]


@contextlib.contextmanager
def _validators_deferred() -> Iterator[None]:
    rebuild = vars(BaseModel)["model_rebuild"]

    def unless_aiograms(model: type[BaseModel], /, **options: Any) -> Any:
        # Another thread may be using models of its own meanwhile.
        return None if model.__module__.startswith("aiogram.") else rebuild.__func__(model, **options)

    BaseModel.model_rebuild = classmethod(unless_aiograms)  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        BaseModel.model_rebuild = rebuild  # type: ignore[method-assign]


with _validators_deferred():
    from aiogram import Bot, exceptions
    from aiogram.client.session.aiohttp import AiohttpSession
    from aiogram.client.telegram import PRODUCTION, TelegramAPIServer
    from aiogram.methods import Response, TelegramMethod
    from aiogram.types import BufferedInputFile

# aiogram asks for this class on every call, and pydantic builds it anew unless someone keeps it.
_RESPONSE = Response[Any]
