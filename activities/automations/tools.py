"""Model tools that propose and list automations. They can show a card, and do nothing else."""

from pydantic import Field

from activities.approvals.cards import propose
from activities.automations import texts
from activities.automations.blockers import block_to_show
from activities.automations.commands import find
from activities.automations.proposals import AUTOMATE, draft
from activities.automations.timezones import zone_for
from activities.tools.tool import ToolUse, tool
from infra.db import automations
from models.automations.recurrence import local
from models.automations.views import ScheduleRequest, SubscriptionRequest
from models.failures import Invalid, Problem
from models.frozen import Frozen
from models.resources import Input
from models.rows import now

_ASK_FOR_ZONE = "Ask the person which zone or city they mean, then propose again with it."


class Placement(Input):
    privately: bool = Field(False, description="Post in the person's private chat instead of here")
    replaces: str | None = Field(None, description="The code of the one to change; give all its fields again")


class ScheduleArguments(Placement, ScheduleRequest):
    pass


class SubscriptionArguments(Placement, SubscriptionRequest):
    pass


class NoArguments(Frozen):
    pass


@tool
async def propose_automation(use: ToolUse, wanted: ScheduleArguments) -> str:
    """Proposes a recap, prompt, skill or reminder at a later or recurring time. Never guess a time zone."""
    return await _propose(use, wanted)


@tool
async def propose_subscription(use: ToolUse, wanted: SubscriptionArguments) -> str:
    """Proposes to post a repository's events as they happen."""
    return await _propose(use, wanted)


async def _propose(use: ToolUse, wanted: ScheduleArguments | SubscriptionArguments) -> str:
    actor = use.run.actor
    if use.run.final_only:
        raise Problem("This request comes from an automation, which cannot make others. Do what it asks now.")
    async with use.desk.db.transaction() as tx:
        old = await find(tx, actor, wanted.replaces) if wanted.replaces else None
        if old and old.user_id != actor.user_id:
            raise Problem("Only its owner can change that automation.")
        try:
            proposal = await draft(tx, actor, wanted, old=old, privately=wanted.privately)
        except Invalid as invalid:
            raise Problem(f"{invalid} {_ASK_FOR_ZONE}") if invalid.field == "timezone" else invalid from None
        await propose(
            use.desk, tx, use.key, actor, AUTOMATE, proposal, subject_id=use.run.id, reply_to=use.run.reply_to
        )
    return f"The person has a card to approve: {texts.summary(proposal.plan)}. Until then, nothing is set up."


@tool
async def list_automations(use: ToolUse, _: NoArguments) -> str:
    """Today's date and the local time, and the automations here with their codes."""
    async with use.desk.db.transaction() as tx:
        zone = await zone_for(tx, use.run.actor)
        lines = [f"It is {local(now(), zone or 'UTC')}. Time zone: {zone or 'not set'}."]
        for each in await automations.visible(tx, use.run.actor):
            standing = texts.status_text(each, await block_to_show(tx, each))
            lines.append(f"{each.code}: {each.plan.model_dump_json(exclude_defaults=True)} {standing}")
    return "\n".join([*lines, "People run, pause, resume and delete them with /automations."])


TOOLS = [propose_automation, propose_subscription, list_automations]
