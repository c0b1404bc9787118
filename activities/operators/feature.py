"""Operators' declarations. Until the first account is claimed, every start prints a link that claims it."""

from activities.desk import Desk
from activities.feature import Feature, PeriodicTask
from activities.operators.accounts import claim_link
from activities.operators.bootstrap import first_operator
from activities.operators.sessions import GUESS_WINDOW
from infra.db import idempotency, operators, workspaces


async def _advise(desk: Desk) -> str | None:
    lines = []
    async with desk.db.transaction() as tx:
        operator = await first_operator(tx)
        if not operator.claimed:
            link = await claim_link(tx, operator, desk.settings.base_url)
            lines.append(
                f"To manage RepoDesk in a browser, claim its first account (the link works once):\n{link.url}"
            )
        if (await workspaces.deployment(tx)).paused:
            lines.append("RepoDesk is paused and takes no requests. `repodesk resume` ends that.")
    return "\n".join(lines) or None


async def _remove_expired(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await operators.remove_expired(tx, GUESS_WINDOW)
        await idempotency.remove_expired(tx)


FEATURE = Feature(order=1, start=_advise, chores=[PeriodicTask(_remove_expired, every=3600)])
