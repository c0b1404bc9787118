"""An automation in plain words. All of it is plain text, not Markdown."""

from models.automations.recurrence import local
from models.automations.tables import Automation, Block, Plan, Task, Topic
from models.text.shorten import clip, one_line

WHY = {
    Block.WORKSPACE_PAUSED: "the workspace is paused",
    Block.OWNER_REMOVED: "its owner is no longer a member",
    Block.GROUP_UNLINKED: "its group is no longer linked to the workspace",
    Block.DESTINATION_LOST: "I can no longer post in its chat or topic",
    Block.SKILL_DISABLED: "its skill is disabled",
    Block.BUDGET_EXHAUSTED: "its budget, or the workspace's, is used up",
    Block.REPOSITORY_LOST: "its owner can no longer reach the repository there",
    Block.GITHUB_REFUSES: "GitHub refuses access to its repository; /repos says why",
}
_TOPICS = {
    Topic.FAILED_CHECKS: "failed checks on the default branch",
    Topic.FAILED_PULL_CHECKS: "failed checks on pull requests",
    Topic.REVIEW_REQUESTS: "review requests",
    Topic.RELEASES: "releases",
    Topic.NEW_ISSUES: "new issues",
    Topic.REVIEWS: "my reviews of pull requests",
}
_PREVIEW = 60


def what(plan: Plan) -> str:
    if plan.task is Task.EVENTS:
        return f"From {plan.repository}: {', '.join(_TOPICS[topic] for topic in plan.events)}"
    return f"Skill {plan.skill}" if plan.task is Task.SKILL else plan.task.capitalize()


def title(plan: Plan) -> str:
    return what(plan) + (f" “{clip(one_line(plan.text), _PREVIEW)}”" if plan.text else "")


def summary(plan: Plan) -> str:
    return f"{title(plan)}, {plan.when.in_words}" if plan.when else title(plan)


def status_text(automation: Automation, block: Block | None) -> str:
    if automation.paused:
        return "Paused."
    if block:
        return f"Blocked: {WHY[block]}."
    if automation.next_at:
        return f"Next: {local(automation.next_at, automation.plan.zone)}."
    return "Listening." if automation.repository_id else "Finished."
