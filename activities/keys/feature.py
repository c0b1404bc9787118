"""Checks the secret key at start-up, so that no process stores what the others cannot decrypt."""

from activities.desk import Desk
from activities.feature import Feature
from activities.keys.rotation import check_key
from infra.keyfile import KeySettings


async def _check(desk: Desk) -> str | None:
    if await check_key(desk.db, desk.vault):
        return "Some secrets are still under the old key. Run `repodesk key rotate` to finish changing it."
    return None


FEATURE = Feature(order=-10, settings=[KeySettings], start=_check)
