"""Paces bulk work, so that a person's question does not queue behind it for the processor."""

import asyncio
import time

_CPU_SHARE = 0.4
# Starting a request is about a tenth of its work, and takes longer as the machine gets busier.
_STARTING_FACTOR, _PLAIN_FACTOR = 12, 2
_LONGEST_TURN_SECONDS = 2  # however busy the machine is, bulk work moves on


class Throttle:
    """Call `pause` after each piece. The next one waits for what this one cost, in CPU and in waiting."""

    def __init__(self) -> None:
        self._restart()

    async def pause(self, *, started_work: bool = True) -> None:
        """Sleeps in proportion to the cost of the last piece of work.

        `started_work` says that the piece started a workflow, which may run in another process.
        """
        took = time.monotonic() - self._began
        least = took * (_STARTING_FACTOR if started_work else _PLAIN_FACTOR)
        await asyncio.sleep(min(least, _LONGEST_TURN_SECONDS) - took)
        # Only once, or a process that is busy with other work would hold each piece for the longest turn.
        by_cpu = (time.process_time() - self._cpu) / _CPU_SHARE
        await asyncio.sleep(min(by_cpu, _LONGEST_TURN_SECONDS) - (time.monotonic() - self._began))
        self._restart()

    def _restart(self) -> None:
        self._began, self._cpu = time.monotonic(), time.process_time()
