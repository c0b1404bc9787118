"""Recovers from a clock that jumped ahead and came back, which leaves every next time far away."""

import math
import time
from datetime import timedelta

from activities.desk import Desk
from infra.db import clock
from infra.db.database import Tx
from infra.logs import log
from models.automations.tables import Automation
from models.rows import now

_STEP_SECONDS = 60
_LONGEST_REPEAT = timedelta(days=63)  # a monthly time that summer time skips once


class _Clock:
    def __init__(self, _: Desk) -> None:
        self.offset = math.inf  # of the wall clock from the monotonic one; a start counts as a step back


async def recover_from_clock_jump(desk: Desk) -> None:
    """Corrects schedules and waits that were stored while the clock was ahead.

    Another machine's clock can jump unseen, so schedules that are very far off are always checked.
    """
    known, offset = desk.shared(_Clock), time.time() - time.monotonic()
    went_back = offset < known.offset - _STEP_SECONDS
    async with desk.db.transaction() as tx:
        if went_back:
            await clock.forget_early_misses(tx)
        suspects = await clock.scheduled_after(tx, now() if went_back else now() + _LONGEST_REPEAT)
        rewound = sum([await _rewind(tx, automation) for automation in suspects if _is_too_late(automation)])
        if went_back or rewound:
            await clock.end_far_waits(tx)
    known.offset = offset
    if rewound:
        log.warning("schedules_rewound", schedules=rewound)


def _is_too_late(automation: Automation) -> bool:
    """Whether the stored next time is later than the schedule's real next time.

    The margin allows for a worker whose clock is a little ahead, and which has just run it.
    """
    when, stored = automation.plan.when, automation.next_at
    expected = when.after(now() + timedelta(seconds=_STEP_SECONDS)) if when else None
    return bool(stored and expected and expected < stored)


async def _rewind(tx: Tx, automation: Automation) -> bool:
    await tx.refresh(automation, with_for_update={"key_share": True})
    if not (automation.plan.when and _is_too_late(automation)):
        return False
    automation.next_at = automation.plan.when.after(now())
    return True
