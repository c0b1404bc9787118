"""A workspace's people, groups and repositories."""

from collections.abc import Sequence

from api.panel import causes
from api.panel.context import PageContext
from api.panel.layout import (
    WORKSPACE,
    Action,
    Facts,
    Page,
    Table,
    add_for_a_repository,
    always,
    exists,
    unlocked,
)
from api.panel.pages import coding, reviews
from api.panel.pages.deployment import RETRYING
from api.panel.rest import Place, Record, Refusal, Rest

_MEMBER = f"{WORKSPACE}/members/{{member_id}}"
_KNOCK = f"{WORKSPACE}/turned-away/{{knock_id}}"
_INVITATIONS = f"{WORKSPACE}/invitations"
_GROUP = f"{WORKSPACE}/groups/{{group_id}}"
_REPOSITORIES = f"{WORKSPACE}/repositories"
_REPOSITORY = f"{_REPOSITORIES}/{{repository_id}}"
_TOKEN = f"{WORKSPACE}/github/token"
_PARKED = f"{WORKSPACE}/github/parked-events"
_LINK = "url command expires_at"


async def _has_bot(visit: PageContext) -> bool:
    return bool((await visit.get("/bot"))["has_token"])


async def _reaches_github(visit: PageContext) -> bool:
    """Whether GitHub is set up. Assumed for operators who cannot see whether there is an App."""
    return bool(not visit.manages or await visit.find(_TOKEN) or await visit.find("/github/app"))


async def _mark_the_only_owner(visit: PageContext, members: Sequence[Record]) -> Sequence[Record]:
    if sum(member["role"] == "owner" for member in members) != 1:
        return members
    is_only = sum(member["role"] == "owner" for member in await visit.all_items(_MEMBERS.path)) == 1
    return [{**member, "is_only_owner": is_only and member["role"] == "owner"} for member in members]


async def _mark_the_fixed(visit: PageContext, attached: Sequence[Record]) -> Sequence[Record]:
    """The group from the settings always has the repositories from the settings."""
    group = await visit.get(_GROUP)
    return [{**each, "is_fixed": group["from_settings"] and each["from_settings"]} for each in attached]


def _can_go(member: Record) -> bool:
    return unlocked(member) and not member.get("is_only_owner")


async def _was_reached(_: Rest, __: Place, repository: Record) -> None:
    if trouble := repository["trouble"]:
        raise Refusal(409, f"{repository['full_name']} could not be synced: {causes.explain(trouble)}.")


OWNER_LINK = Action(
    "POST",
    _INVITATIONS,
    "Make my owner link",
    only="kind",
    fixed={"kind": "owner"},
    shows=_LINK,
    offered=_has_bot,
    about="Scan it with your phone, or open the link, then press Start in Telegram. "
    "That ends your browser sessions, so you will be asked to sign in again.",
)
ENTER_TOKEN = Action(
    "PUT",
    _TOKEN,
    "Enter a GitHub token",
    about="It should read Contents, and write Issues and Pull requests. Every member shares it.",
)
ADD_REPOSITORY = Action(
    "POST", _REPOSITORIES, "Add a repository", about="As owner/name, or its address.", offered=_reaches_github
)
REMOVE_REPOSITORY = Action(
    "DELETE",
    _REPOSITORY,
    "Remove this repository",
    label="Remove",
    warning="Its policies and subscriptions go with it. Nothing changes on GitHub.",
)

_MEMBERS = Table(
    "",
    f"{WORKSPACE}/members",
    "name user_id username role from_settings created_at",
    empty="Nobody is admitted yet. Make your owner link first, then invite the others.",
    actions=[
        Action(
            "POST",
            _INVITATIONS,
            "Invite someone",
            only="role",
            shows=_LINK,
            offered=_has_bot,
            about="The link admits one person.",
        ),
        Action("POST", f"{WORKSPACE}/members", "Add by user id", unlisted="user_id"),
        OWNER_LINK,
    ],
    row_actions=[
        Action("PATCH", _MEMBER, "Change role", when=_can_go),
        Action(
            "DELETE",
            _MEMBER,
            "Remove this member",
            label="Remove",
            warning="Their running requests stop, and their waiting proposals are rejected.",
            when=_can_go,
        ),
    ],
    extend=_mark_the_only_owner,
)
_TURNED_AWAY = Table(
    "Turned away",
    f"{WORKSPACE}/turned-away",
    "name username user_id chat_id created_at",
    empty="People who address the bot without being members appear here.",
    row_actions=[
        Action("POST", f"{_KNOCK}/admit", "Admit this person", label="Admit"),
        Action("DELETE", _KNOCK, "Dismiss this person", label="Dismiss", warning="They are not told."),
    ],
)
_OPEN_INVITATIONS = Table(
    "Open invitations",
    _INVITATIONS,
    "kind role expires_at",
    empty="No link is waiting to be used.",
    row_actions=[
        Action(
            "DELETE",
            f"{_INVITATIONS}/{{invitation_id}}",
            "Revoke this invitation",
            label="Revoke",
            warning="Its link stops working.",
        )
    ],
)
_GROUPS = Table(
    "",
    f"{WORKSPACE}/groups",
    "chat_id from_settings created_at",
    link=_GROUP,
    empty="The bot answers only in private so far. Link a group to let the team ask together.",
    actions=[
        Action(
            "POST",
            _INVITATIONS,
            "Link a group",
            only="kind",
            fixed={"kind": "group"},
            shows=_LINK,
            offered=_has_bot,
            about="Open it as an admin of both this workspace and the group, and choose the group.",
        )
    ],
    row_actions=[
        Action("DELETE", _GROUP, "Unlink this group", label="Unlink", warning="Its running requests stop.")
    ],
)
_ONE_GROUP = [
    Facts("Group", _GROUP, "chat_id from_settings created_at"),
    Table(
        "Repositories",
        f"{_GROUP}/repositories",
        "full_name info.private",
        about="Everyone in the group sees the answers about these.",
        empty="None is attached.",
        actions=[add_for_a_repository(f"{_GROUP}/repositories", "Attach a repository")],
        extend=_mark_the_fixed,
        row_actions=[
            Action(
                "DELETE",
                f"{_GROUP}/repositories/{{repository_id}}",
                "Detach this repository",
                label="Detach",
                warning="The group can no longer ask about it.",
                when=lambda repository: not repository["is_fixed"],
            )
        ],
    ),
    Facts(
        "Time zone",
        f"{_GROUP}/timezone",
        "timezone",
        about="New automations in the group take it. Without one, each takes its owner's.",
        actions=[Action("PUT", f"{_GROUP}/timezone", "Change the time zone")],
    ),
    Facts(
        "History capture",
        f"{_GROUP}/capture",
        "on since",
        about="When on, RepoDesk keeps the group's messages so that it can search and recap them.",
        actions=[Action("PUT", f"{_GROUP}/capture", "Change capture", about="The group is told.")],
    ),
]
_CONNECTED = [
    Table(
        "Connected",
        _REPOSITORIES,
        "full_name info.default_branch is_shared allows_merging trouble from_settings",
        empty="None yet. Enter a token below or install the GitHub App, then add one.",
        actions=[
            ADD_REPOSITORY,
            Action(
                "POST",
                f"{_REPOSITORIES}/discover",
                "See what can be added",
                shows="names",
                offered=_reaches_github,
            ),
        ],
        row_actions=[
            Action(
                "POST",
                f"{_REPOSITORY}/sync",
                "Sync with GitHub",
                label="Sync",
                when=always,
                confirm=_was_reached,
            ),
            Action(
                "POST",
                f"{_REPOSITORY}/check-permissions",
                "Check permissions",
                label="Permissions",
                shows="advice",
                when=always,
            ),
            Action("PATCH", _REPOSITORY, "Set approving and merging", label="Merging", when=always),
            REMOVE_REPOSITORY,
        ],
    ),
    coding.POLICIES,
    reviews.POLICIES,
    Facts(
        "Shared token",
        _TOKEN,
        "login",
        empty="None is stored. GITHUB_TOKEN and the GitHub App need none.",
        actions=[
            ENTER_TOKEN,
            Action(
                "DELETE",
                _TOKEN,
                "Remove the token",
                warning="The repositories that were added with it can no longer be read.",
                when=exists,
            ),
        ],
    ),
    Table(
        "GitHub identities",
        f"{WORKSPACE}/github/identities",
        "user_id login created_at",
        empty="With the GitHub App, members connect their own accounts by sending /github connect.",
    ),
    Table(
        "Parked events",
        _PARKED,
        "created_at repository_id listener error",
        empty="None. An event from GitHub that RepoDesk fails to handle waits here.",
        row_actions=[
            Action("POST", f"{_PARKED}/{{event_id}}/retry", "Retry this event", label="Retry", done=RETRYING)
        ],
    ),
]

PAGES = [
    Page(f"{WORKSPACE}/members", "Members", [_MEMBERS, _TURNED_AWAY, _OPEN_INVITATIONS], menu="Team"),
    Page(f"{WORKSPACE}/groups", "Groups", [_GROUPS], about="Where the bot speaks.", menu="Team"),
    Page(_GROUP, "Group", _ONE_GROUP),
    Page(_REPOSITORIES, "Repositories", _CONNECTED, menu="Repositories"),
]
