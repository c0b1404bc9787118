"""A workspace's people, groups and repositories."""

from api.panel.layout import WORKSPACE, Action, Facts, Page, Table, always, exists
from api.panel.pages import coding, reviews

_MEMBER = f"{WORKSPACE}/members/{{member_id}}"
_KNOCK = f"{WORKSPACE}/turned-away/{{knock_id}}"
_INVITATIONS = f"{WORKSPACE}/invitations"
_GROUP = f"{WORKSPACE}/groups/{{group_id}}"
_REPOSITORIES = f"{WORKSPACE}/repositories"
_REPOSITORY = f"{_REPOSITORIES}/{{repository_id}}"
_TOKEN = f"{WORKSPACE}/github/token"
_LINK = "url command expires_at"

OWNER_LINK = Action(
    "POST",
    _INVITATIONS,
    "Make my owner link",
    only="kind",
    fixed={"kind": "owner"},
    shows=_LINK,
    about="Scan it with your phone, or open the link, then press Start in Telegram. "
    "That ends your browser sessions, so you will be asked to sign in again.",
)
ENTER_TOKEN = Action(
    "PUT",
    _TOKEN,
    "Enter a GitHub token",
    about="It should read Contents, and write Issues and Pull requests. Every member shares it.",
)
ADD_REPOSITORY = Action("POST", _REPOSITORIES, "Add a repository", about="As owner/name, or its address.")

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
            about="The link admits one person.",
        ),
        Action("POST", f"{WORKSPACE}/members", "Add by user id"),
        OWNER_LINK,
    ],
    row_actions=[
        Action("PATCH", _MEMBER, "Change role"),
        Action(
            "DELETE",
            _MEMBER,
            "Remove this member",
            label="Remove",
            warning="Their running requests stop, and their waiting proposals are rejected.",
        ),
    ],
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
            about="Open it as an admin of both this workspace and the group, and choose the group.",
        )
    ],
    row_actions=[
        Action("DELETE", _GROUP, "Unlink this group", label="Unlink", warning="Its running requests stop.")
    ],
)
_ONE_GROUP = [
    Facts("Group", _GROUP, "title chat_id from_settings created_at"),
    Table(
        "Repositories",
        f"{_GROUP}/repositories",
        "full_name info.private",
        about="Everyone in the group sees the answers about these.",
        empty="None is attached.",
        actions=[Action("POST", f"{_GROUP}/repositories", "Attach a repository")],
        row_actions=[
            Action(
                "DELETE",
                f"{_GROUP}/repositories/{{repository_id}}",
                "Detach this repository",
                label="Detach",
                warning="The group can no longer ask about it.",
                when=always,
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
        "full_name info.default_branch info.private is_shared trouble from_settings",
        empty="None yet. Enter a token below or install the GitHub App, then add one.",
        actions=[
            ADD_REPOSITORY,
            Action("POST", f"{_REPOSITORIES}/discover", "See what can be added", shows="names"),
        ],
        row_actions=[
            Action("POST", f"{_REPOSITORY}/sync", "Sync with GitHub", label="Sync", when=always),
            Action(
                "DELETE",
                _REPOSITORY,
                "Remove this repository",
                label="Remove",
                warning="Its policies and subscriptions go with it. Nothing changes on GitHub.",
            ),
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
]

PAGES = [
    Page(f"{WORKSPACE}/members", "Members", [_MEMBERS, _TURNED_AWAY, _OPEN_INVITATIONS], menu="Workspace"),
    Page(f"{WORKSPACE}/groups", "Groups", [_GROUPS], about="Where the bot speaks.", menu="Workspace"),
    Page(_GROUP, "Group", _ONE_GROUP),
    Page(_REPOSITORIES, "Repositories", _CONNECTED, menu="Workspace"),
]
