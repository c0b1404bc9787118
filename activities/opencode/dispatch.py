"""Carries out an errand on its machine, for someone who may still use it."""

from activities.delivery.progress import typing
from activities.opencode import choices, sessions, topics
from activities.opencode.access import check_may_act
from activities.opencode.errands import Report, end_errand
from activities.opencode.host import Host
from activities.opencode.notices import explain
from infra.db import opencode
from models.failures import CallFailed, Problem
from models.opencode_rows import Errand, ErrandKind

_ANYWHERE = {
    ErrandKind.NEW: topics.new,
    ErrandKind.LINK: topics.link_folder,
    ErrandKind.CONNECT: topics.connect,
    ErrandKind.REGISTER: topics.register,
    ErrandKind.SESSIONS: sessions.list_sessions,
    ErrandKind.CLEAR: sessions.clear,
}
_IN_A_SESSION = {
    ErrandKind.MODEL: choices.model,
    ErrandKind.AGENT: choices.agent,
    ErrandKind.DIFF: choices.diff,
    ErrandKind.RESTART: topics.restart,
}


async def carry_out(host: Host, errand: Errand) -> None:
    try:
        async with typing(host.desk, errand.address):
            report = await _report(host, errand)
        await end_errand(host.desk, errand, report)
    except Problem as problem:
        await end_errand(host.desk, errand, problem=str(problem))
    except CallFailed as failure:
        await end_errand(host.desk, errand, problem=explain(failure.cause))


async def _report(host: Host, errand: Errand) -> Report:
    async with host.desk.db.transaction() as tx:
        await check_may_act(host.desk, tx, errand.actor, host.name)
        binding = await opencode.lock_binding_at(tx, errand.actor)
    if errand.kind in _ANYWHERE:
        return await _ANYWHERE[errand.kind](host, errand)
    if binding is None or binding.host != host.name:
        raise Problem("This topic no longer has that session.")
    return await _IN_A_SESSION[errand.kind](host, errand, binding)
