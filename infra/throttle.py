"""Paces bulk work, so that a person's question does not queue behind it for the processor."""

import asyncio
import time

_CPU_SHARE = 0.45
_LONGEST_TURN_SECONDS = 0.25  # however busy the process is, bulk work moves on


class Throttle:
    """Call `pause` after each piece. It counts all of the process's work, so also what a piece set off."""

    def __init__(self) -> None:
        self._restart()

    async def pause(self, at_least: float = 0) -> None:
        """`at_least` is for a piece whose work may run in another process."""
        while (left := self._turn_seconds(at_least) - (time.monotonic() - self._began)) > 0.001:  # noqa: ASYNC110
            await asyncio.sleep(left)
        self._restart()

    def _turn_seconds(self, at_least: float) -> float:
        return min(max((time.process_time() - self._cpu) / _CPU_SHARE, at_least), _LONGEST_TURN_SECONDS)

    def _restart(self) -> None:
        self._began, self._cpu = time.monotonic(), time.process_time()
