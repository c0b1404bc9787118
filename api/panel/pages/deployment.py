"""What belongs to no workspace: the bot, the GitHub App, operators and one's own account."""

from dataclasses import replace

from api.panel.layout import WORKSPACE, Action, Facts, Page, Table, exists, has_any, switch
from api.panel.pages import audit

_OPERATOR = "/deployment/operators/{operator_id}"
_PARKED = "/deployment/parked-updates/{parked_id}"
_PARKED_JOBS = "/deployment/parked-jobs"
RETRYING = "It is being tried again, and comes back here if it fails."
_CLAIM = "Send them this link. It works once, and sets their password."

ENTER_BOT = Action(
    "PUT",
    "/bot",
    "Enter the bot's token",
    about="In Telegram, send /newbot to @BotFather, and paste the token that it gives you.",
)
CREATE_APP = Action(
    "POST",
    "/github/app/setup",
    "Create a GitHub App",
    about="GitHub makes it from a manifest, with the permissions that RepoDesk needs. "
    "You get a link that leads there.",
    shows="url expires_at",
    when=lambda app: not app,
)
_PAUSE, RESUME = switch(
    "/deployment", "paused", "Pause everything", "Resume everything", "No workspace takes requests."
)
_DISABLE, _ENABLE = switch(
    _OPERATOR,
    "disabled",
    "Disable this operator",
    "Enable this operator",
    "Their sessions, tokens and links are revoked.",
)

_WORKSPACES = Table(
    "",
    "/workspaces",
    "name slug paused timezone created_at",
    link=WORKSPACE,
    empty="You have none yet. Make one, or ask another operator to share theirs.",
    actions=[Action("POST", "/workspaces", "New workspace", leaves=f"{WORKSPACE}/setup")],
)
_CONNECTIONS = [
    Facts("Telegram bot", "/bot", "has_token username from_settings", actions=[ENTER_BOT]),
    Facts(
        "GitHub App",
        "/github/app",
        "slug app_id html_url install_url has_webhook_secret",
        empty="With an App, each member acts with their own GitHub access, and events arrive at once.",
        actions=[
            CREATE_APP,
            Action("PUT", "/github/app", "Enter an App by hand", about="Secrets that you leave empty stay."),
            Action(
                "DELETE",
                "/github/app",
                "Remove the App",
                warning="Everyone's GitHub identity is forgotten. The App itself stays on GitHub.",
                when=exists,
            ),
        ],
    ),
]
_DEPLOYMENT = [
    Facts(
        "This installation",
        "/deployment",
        "release paused from_environment",
        about="What the environment sets is locked here. Change it there, then restart.",
        actions=[_PAUSE, RESUME],
    ),
    *_CONNECTIONS,
    Table(
        "Parked updates",
        "/deployment/parked-updates",
        "created_at update_id error",
        empty="None. An update from Telegram that RepoDesk fails to handle waits here.",
        row_actions=[
            Action("POST", f"{_PARKED}/retry", "Retry this update", label="Retry", done=RETRYING),
            Action("DELETE", _PARKED, "Discard this update", label="Discard", warning="It is never handled."),
        ],
    ),
    Table(
        "Parked workflows",
        _PARKED_JOBS,
        "summary failures parked_at workflow_id",
        empty="None. Work whose workflow keeps failing waits here.",
        actions=[
            Action(
                "POST",
                f"{_PARKED_JOBS}/retry",
                "Retry every parked workflow",
                label="Retry all",
                offered=has_any(_PARKED_JOBS),
                done=RETRYING,
            )
        ],
    ),
]
_OPERATORS = Table(
    "",
    "/deployment/operators",
    "name manages_deployment claimed disabled created_at",
    actions=[
        Action("POST", "/deployment/operators", "Add an operator", shows="url expires_at", about=_CLAIM)
    ],
    row_actions=[
        Action(
            "POST",
            f"{_OPERATOR}/link",
            "New claim link",
            shows="url expires_at",
            about=_CLAIM,
            when=lambda operator: not (operator["claimed"] or operator["disabled"]),
        ),
        replace(_DISABLE, when=lambda operator: not (operator["disabled"] or operator["manages_deployment"])),
        _ENABLE,
    ],
)


def _credentials(kind: str, empty: str, *actions: Action) -> Table:
    revoke = Action(
        "DELETE",
        f"/operator/{kind}s/{{{kind}_id}}",
        f"Revoke this {kind}",
        label="Revoke",
        warning="Its very next use fails.",
    )
    fields = "label used_at expires_at created_at"
    return Table(
        f"{kind.title()}s", f"/operator/{kind}s", fields, empty=empty, actions=actions, row_actions=[revoke]
    )


_LOGS = Table(
    "",
    "/operator/logs",
    "created_at level event meaning detail",
    filters="level event",
    empty="Nothing has been logged in the last seven days.",
)
_ACCOUNT = [
    Facts(
        "You",
        "/operator",
        "name manages_deployment telegram_user_id",
        actions=[
            Action(
                "PUT",
                "/operator/password",
                "Change your password",
                about="It ends your other sessions.",
                when=lambda operator: operator["claimed"],
            )
        ],
    ),
    _credentials(
        "token",
        "A token lets a script use the REST API as you.",
        Action("POST", "/operator/tokens", "Create a token", shows="token expires_at"),
    ),
    _credentials("session", ""),
    audit.table("Your changes outside workspaces", "/operator/audit", limit=10, empty="None yet."),
]

PAGES = [
    Page(
        "/workspaces",
        "Workspaces",
        [_WORKSPACES],
        about="A team's own members and budget.",
    ),
    Page("/deployment", "Bot and GitHub", _DEPLOYMENT, menu="Deployment", restricted=True),
    Page("/deployment/operators", "Operators", [_OPERATORS], menu="Deployment", restricted=True),
    Page(
        "/operator/logs",
        "Logs",
        [_LOGS],
        about="From every process, without any message's text.",
        menu="Deployment",
        restricted=True,
    ),
    Page("/operator", "Account and tokens", _ACCOUNT),
]
