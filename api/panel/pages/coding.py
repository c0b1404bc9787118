"""Coding tasks, and each repository's policy for them."""

from api.panel.layout import WORKSPACE, Action, Facts, Page, Table, add_for_a_repository
from api.panel.pages.timeline import cancel, timeline

TASK = f"{WORKSPACE}/tasks/{{task_id}}"
_POLICIES = f"{WORKSPACE}/coding-policies"

_RETRY = Action(
    "POST",
    f"{TASK}/retry",
    "Retry this task",
    label="Retry",
    when=lambda task: task["stage"] == "paused",
    done="The task is going on again.",
)

POLICIES = Table(
    "Coding policies",
    _POLICIES,
    "repository_id rules.checks rules.tools secret_names rules.start_directly",
    empty="A policy says how a task starts in a repository, and which checks its changes must pass.",
    actions=[add_for_a_repository(_POLICIES, "Add a coding policy")],
    row_actions=[Action("PUT", f"{_POLICIES}/{{policy_id}}", "Change the coding policy", label="Change")],
)
PAGES = [
    Page(
        f"{WORKSPACE}/tasks",
        "Tasks",
        [
            Table(
                "",
                f"{WORKSPACE}/tasks",
                "title stage repository_id user_id moved_at",
                link=TASK,
                filters="stage",
                empty="Ask the bot for a change to a repository, and its way to a pull request appears here.",
            )
        ],
        menu="Work",
    ),
    Page(
        TASK,
        "Task",
        [
            Facts(
                "Details",
                TASK,
                "title stage repository_id user_id branch issue_url pull.url workflow_id",
                actions=[_RETRY, cancel(TASK, "task")],
            ),
            timeline(TASK, "steps"),
        ],
        live=True,
    ),
]
