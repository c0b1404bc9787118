"""Size limits for streams from outside, so that an endless one fails instead of filling memory."""

from collections.abc import AsyncIterable, AsyncIterator, Callable

import httpx2

Failure = Callable[[], Exception]


async def at_most(limit: int, chunks: AsyncIterable[bytes], failure: Failure) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        if (limit := limit - len(chunk)) < 0:
            raise failure()
        yield chunk


async def read_whole(limit: int, chunks: AsyncIterable[bytes], failure: Failure) -> bytes:
    return b"".join([chunk async for chunk in at_most(limit, chunks, failure)])


def bound(response: httpx2.Response, limit: int, failure: Failure) -> None:
    """Limits the size of a response's body, where a library will do the reading."""
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Bounded(response.stream, limit, failure)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, limit: int, failure: Failure) -> None:
        self._stream, self._limit, self._failure = stream, limit, failure

    def __aiter__(self) -> AsyncIterator[bytes]:
        return at_most(self._limit, self._stream, self._failure)

    async def aclose(self) -> None:
        await self._stream.aclose()
