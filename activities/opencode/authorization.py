"""Who may use OpenCode. It runs commands on a machine, so it is granted separately from membership."""

from activities.access.check import check_access
from activities.desk import Desk
from activities.opencode.mode import Mode
from activities.opencode.texts import explain
from activities.update_context import UpdateContext
from infra.db import chat_migrations, opencode
from infra.db.database import Tx
from models.access import Actor, Denied
from models.failures import Problem
from models.opencode.tables import HostReport
from models.opencode.types import GrantCause


async def is_entitled(desk: Desk, tx: Tx, actor: Actor) -> bool:
    settings = desk.settings
    if actor.user_id in settings.telegram_allowed_users and (
        actor.address.chat_id == settings.telegram_chat_id
        # Turning on Topics makes a group a supergroup, with a new id.
        or actor.address.chat_id == await chat_migrations.current_id(tx, settings.telegram_chat_id)
    ):
        return True
    return await opencode.grant(tx, actor.workspace_id, actor.user_id) is not None


async def check_entitled(desk: Desk, tx: Tx, actor: Actor, host: str | None) -> None:
    """Raises `Denied` unless the actor may use OpenCode on this host. The caller has checked membership."""
    if not desk.shared(Mode).enabled:
        raise Denied(GrantCause.OFF)
    if not await is_entitled(desk, tx, actor):
        raise Denied(GrantCause.NOT_GRANTED)
    if host and (report := await _report_of(desk, tx, host)) and not report.serves(actor.user_id):
        raise Denied(GrantCause.OTHERS_MACHINE)


async def check_may_act(desk: Desk, tx: Tx, actor: Actor, host: str) -> None:
    """Checks both membership and the OpenCode grant, just before an action on the host. Raises `Denied`."""
    await check_access(tx, actor)
    await check_entitled(desk, tx, actor, host)


async def require_entitled(exchange: UpdateContext, host: str | None = None) -> None:
    try:
        await check_entitled(exchange.desk, exchange.tx, exchange.actor, host)
    except Denied as denied:
        raise Problem(explain(denied.cause)) from None


async def choose_host(desk: Desk, tx: Tx, user_id: int) -> str:
    """The person's own machine if they have one, or else a shared one that is online."""
    mode = desk.shared(Mode)
    reports = [report for report in await opencode.hosts(tx) if report.serves(user_id)]
    # Just after a start, this machine may not have reported in yet.
    if not reports and mode.can_host and own_report(mode).serves(user_id):
        return mode.host
    if not reports:
        raise Problem("No machine runs OpenCode for you yet. Start `repodesk worker` on yours.")
    return max(
        reports, key=lambda each: (bool(each.users), each.is_online, each.name == mode.host, each.seen_at)
    ).name


def own_report(mode: Mode) -> HostReport:
    settings = mode.settings
    return HostReport(
        name=mode.host, users=settings.opencode_host_users, capacity=settings.opencode_max_instances
    )


async def _report_of(desk: Desk, tx: Tx, host: str) -> HostReport | None:
    mode = desk.shared(Mode)
    return own_report(mode) if host == mode.host else await tx.get(HostReport, host)
