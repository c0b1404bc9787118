"""Every event that RepoDesk logs, and the fields that one may carry. Nothing else reaches a log."""

import re

UNCATALOGUED = "uncatalogued"
WITHHELD = "(withheld)"

EVENTS = {
    "activity_failed": "A step of a workflow failed. It is tried again.",
    "activity_outlasts_attempt": "Temporal gave up on a step that is still at work. It goes on.",
    "alert_failed": "The alert webhook did not accept a message.",
    "backed_up": "A scheduled backup was written and checked.",
    "backed_up_before_upgrade": "The database was saved in the home's backups folder before it was migrated.",
    "background_work_failed": "A periodic job failed. It runs again at its next turn.",
    "backup_failed": "A scheduled backup could not be written. It is tried again.",
    "caches_dropped": "The disk is nearly full, so idle repositories' copies were deleted.",
    "compaction_failed": "A long conversation could not be summarized.",
    "delivery_raised": "A message could not be sent because of a fault in RepoDesk.",
    "delivery_troubled": "A message could not be sent, or Telegram did not confirm it.",
    "effect_raised": "A call to another service failed unexpectedly.",
    "effect_unknown": "A call may or may not have happened. It is not repeated.",
    "github_event_parked": "A GitHub event could not be handled, and was set aside.",
    "github_item_skipped": "An item of a GitHub list could not be read, and was left out.",
    "github_poll_failed": "GitHub could not be polled.",
    "github_poll_lacks_permission": "The token may not read some of a repository's events.",
    "inbox_notice_failed": "An inbox notice could not be prepared. It is tried again.",
    "library_warning": "A library complained. Only the place is kept.",
    "memory_not_extracted": "The lasting facts of a conversation could not be extracted.",
    "mirror_rebuilt": "A repository's copy or index was damaged, and is built again.",
    "model_discovery_failed": "A provider gave no list of its models.",
    "opencode_instance": "An OpenCode instance started, stopped or crashed.",
    "opencode_left_to_finish_its_turn": "An OpenCode instance was left running at a stop.",
    "opencode_read_back_failed": "What OpenCode did while it was not watched could not be read.",
    "opencode_watcher_failed": "Watching an OpenCode instance failed. It starts again.",
    "poll_failed": "Telegram could not be polled.",
    "progress_failed": "A progress card could not be updated.",
    "repository_unreachable": "A repository in GITHUB_REPOS cannot be reached. `repodesk doctor` says why.",
    "request_failed": "An HTTP request failed because of a fault in RepoDesk.",
    "run_failed": "A request ended in a notice instead of an answer.",
    "schedules_rewound": "The clock went back, so schedules were moved back with it.",
    "search_attributes_missing": "Temporal lacks the Keyword attributes WorkKind and WorkOutcome.",
    "sign_in_refused": "Someone gave a wrong name or password.",
    "source_job_failed": "A repository could not be fetched or indexed.",
    "telegram_unreachable": "Telegram did not answer at the start.",
    "telegram_webhook_failing": "Telegram cannot deliver to the webhook.",
    "telegram_webhook_foreign": "Another service has taken the bot's webhook.",
    "temporal_restarted": "No workflow could run, so the embedded Temporal was restarted.",
    "tool_failed": "A tool failed because of a fault in RepoDesk.",
    UNCATALOGUED: "An event that this catalog lacks.",
    "update_parked": "A Telegram update could not be handled, and was set aside.",
    "workflow_parked": "A workflow kept failing. It is tried again at the next start.",
    "workflow_restarted": "A workflow ended abnormally, and was started again.",
}

_NAMED = {
    "activity",
    "cause",
    "change",
    "file",
    "host",
    "kind",
    "listener",
    "route",
    "source",
    "stage",
    "state",
    "tool",
}
_CODE = re.compile(r"[\w.:@-]{1,120}", re.ASCII)

Value = str | int | float | None


def safe(field: str, value: object) -> Value:
    """Numbers pass. Text passes only as one word, in a field that is meant for an id or a code."""
    if value is None or isinstance(value, int | float):
        return value
    is_meant = field.endswith("_id") or field in _NAMED
    return str(value) if is_meant and _CODE.fullmatch(str(value)) else WITHHELD
