"""Approval cards that create or change an automation. Only its owner can approve one."""

from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from uuid import UUID

from activities.access.audit import audit
from activities.approvals.action import Action, Card, Done, NotYet, Verdict
from activities.automations import texts
from activities.automations.blockers import is_enabled
from activities.automations.timezones import zone_for
from activities.desk import Desk
from activities.repositories.access import access_repository, choose, list_repositories
from activities.repositories.errors import Unavailable
from infra.db import automations
from infra.db.database import Tx
from models.access import Actor
from models.approvals import Approval
from models.automations.recurrence import LATE, local
from models.automations.tables import MOST_EACH, Automation, Plan, Task, Topic
from models.automations.timezones import zones_called
from models.automations.views import ScheduleRequest, SubscriptionRequest
from models.failures import Invalid, Problem
from models.frozen import Frozen
from models.providers.prices import dollars
from models.rows import columns_of, now
from models.telegram.types import Address
from models.text.markdown import block, literal

_FIRST_RECAP = timedelta(days=1)  # how far back one looks that has no earlier time
_NO_ZONE = "No time zone is set. Name a zone or a city; /timezone saves one."


class Proposal(Frozen):
    plan: Plan
    made_at: datetime
    privately: bool = False
    replaces: UUID | None = None
    version: int = 0
    was: str = ""

    @property
    def upcoming(self) -> tuple[datetime, ...]:
        return tuple(islice(self.plan.when.upcoming(self.made_at), 3)) if self.plan.when else ()


async def draft(
    tx: Tx,
    actor: Actor,
    request: ScheduleRequest | SubscriptionRequest,
    *,
    old: Automation | None = None,
    privately: bool = False,
) -> Proposal:
    """Raises `Problem` for anything that would keep it from running."""
    moment, there = now(), _destination(old.actor if old else actor, privately=privately)
    if isinstance(request, SubscriptionRequest):
        plan = await _subscription(tx, there, request)
    else:
        plan = request.plan(await _zone(tx, actor, request.timezone, old), moment)
    if plan.task is Task.SKILL and not await is_enabled(tx, actor, plan.skill):
        raise Invalid("skill", "No enabled skill has that name.")
    if old is None:
        await _check_room(tx, there, plan)
        return Proposal(plan=plan, made_at=moment, privately=privately)
    was = texts.summary(old.plan)
    return Proposal(
        plan=plan, made_at=moment, privately=privately, replaces=old.id, version=old.version, was=was
    )


def _destination(actor: Actor, *, privately: bool) -> Actor:
    moves = privately and not actor.address.is_private
    return actor.model_copy(update={"address": Address(chat_id=actor.user_id)}) if moves else actor


async def _zone(tx: Tx, actor: Actor, typed: str | None, old: Automation | None) -> str:
    if not typed:
        if zone := (old.plan.when.zone if old and old.plan.when else await zone_for(tx, actor)):
            return zone
        raise Invalid("timezone", _NO_ZONE)
    zone, *others = zones_called(typed)
    if others:
        raise Invalid("timezone", f"That can mean several time zones: {', '.join([zone, *others])}.")
    return zone


async def _subscription(tx: Tx, actor: Actor, request: SubscriptionRequest) -> Plan:
    listed = await list_repositories(tx, actor)
    if (repository := choose(listed, request.repo)) is None:
        raise Invalid(
            "repo", "That is not one of the repositories that can be used there. /repos lists them."
        )
    events = tuple(topic for topic in Topic if topic in request.events)
    return Plan(task=Task.EVENTS, repository_id=repository.id, repository=repository.full_name, events=events)


async def _check_room(tx: Tx, actor: Actor, plan: Plan) -> None:
    for other in await automations.visible(tx, actor):
        if other.address == actor.address and other.plan == plan:
            raise Problem(f"That automation is there already, as {other.code}. /automations lists it.")
    if await automations.count_owned(tx, actor) >= MOST_EACH:
        raise Problem(f"One person can have {MOST_EACH} automations. Delete one with /automations first.")


def _describe(proposal: Proposal) -> Card:
    plan = proposal.plan
    here = "where it posts now" if proposal.replaces else "here"
    facts = {
        "What": texts.what(plan),
        "When": plan.when.in_words if plan.when else "as they happen, several at once in one message",
        "Where": "in your private chat with me" if proposal.privately else here,
        "Budget": _budget(plan),
    }
    if plan.task is Task.RECAP:
        facts["If nothing happened"] = "silence" if plan.silent_when_empty else "one line"
    if proposal.replaces:
        facts["Instead of"] = proposal.was
    parts = ["\n".join(f"- {name}: {literal(fact)}" for name, fact in facts.items())]
    parts += [block(plan.text)] if plan.text else []
    if proposal.upcoming:
        parts += ["Next:", "\n".join(f"- {local(at, plan.zone)}" for at in proposal.upcoming)]
    question = "Change this automation?" if proposal.replaces else "Set up this automation?"
    return Card(question, "\n\n".join(parts))


def _budget(plan: Plan) -> str:
    if not plan.task.uses_model:
        return "it calls no model"
    limits: list[tuple[Decimal | None, str]] = [(plan.per_run, "each time"), (plan.per_month, "a month")]
    own = " and ".join(f"{dollars(limit)} {span}" for limit, span in limits if limit is not None)
    return f"at most {own}, within the workspace's" if own else "the workspace's"


async def _carry_out(desk: Desk, approval: Approval, proposal: Proposal) -> Verdict:
    if repository_id := proposal.plan.repository_id:
        in_private = _destination(approval.actor, privately=True)
        try:
            await access_repository(desk, in_private, repository_id)
        except Unavailable as busy:
            return NotYet(literal(str(busy)), retry_after=busy.retry_after)
        except Problem:  # its text can name repositories that a group should not hear of
            raise Problem("You cannot reach that repository, so nothing was set up.") from None
    return Done(None, commit=partial(_commit, approval.actor, proposal))


async def _commit(actor: Actor, proposal: Proposal, tx: Tx) -> None:
    plan = proposal.plan
    next_at = plan.when.after(max(proposal.made_at, now() - LATE)) if plan.when else None
    if plan.when and next_at is None:
        raise Problem("Its time passed while the card waited. Ask again with a later one.")
    start = _start_of(plan, next_at)
    was = None
    if proposal.replaces:
        old = await tx.lock(Automation, proposal.replaces)
        was = old.plan.when.in_words if old and old.plan.when else None
        automation = _replace(old, proposal, start)
    else:
        there = _destination(actor, privately=proposal.privately)
        await _check_room(tx, there, plan)
        automation = await tx.insert(Automation(**columns_of(there), plan=plan, covered_until=start))
    automation.repository_id, automation.next_at = plan.repository_id, None if automation.paused else next_at
    action = "automation.changed" if proposal.replaces else "automation.created"
    when = plan.when.in_words if plan.when else None
    audit(tx, actor, action, automation, task=plan.task, when=when, was=was)


def _start_of(plan: Plan, next_at: datetime | None) -> datetime:
    """The start of the first period to cover: for a schedule, the time at which it would last have run."""
    moment = now().replace(microsecond=0)  # GitHub counts in seconds
    return (plan.when.before(next_at) or moment - _FIRST_RECAP) if plan.when and next_at else moment


def _replace(automation: Automation | None, proposal: Proposal, start: datetime) -> Automation:
    if automation is None or automation.version != proposal.version:
        raise Problem("That automation was changed or deleted while the card waited. Ask again.")
    if not (automation.plan.task is proposal.plan.task is Task.RECAP):
        automation.covered_until = start
    there = _destination(automation.actor, privately=proposal.privately).address
    automation.chat_id, automation.topic_id = there.chat_id, there.topic_id
    automation.plan, automation.blocked = proposal.plan, None
    automation.version += 1
    return automation


AUTOMATE = Action("automate", Proposal, _describe, _carry_out)
