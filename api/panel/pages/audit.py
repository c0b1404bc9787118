"""The audit: who did what to which thing, with the old and new values and a link."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from api.panel import causes
from api.panel.context import PageContext
from api.panel.formatting import MONEY, is_amount, is_id, label, money
from api.panel.layout import WORKSPACE, Page, Table
from api.panel.rest import Record

FIELDS = "created_at actor subject what"
_MOST_LISTED = 10
_VERBS = {
    "mirrored": "taken from the settings",
    "tied": "linked to Telegram",
    "untied": "unlinked from Telegram",
}
# By an action's first word: the page that lists its subject, and whether the subject has a page below that.
_IN_WORKSPACE = {
    "run": ("/runs", True),
    "chat": ("/runs", False),
    "task": ("/tasks", True),
    "review": ("/reviews", True),
    "approval": ("/approvals", True),
    "effect": ("/effects", True),
    "automation": ("/automations", True),
    "instruction": ("/instructions", True),
    "skill": ("/skills", True),
    "memory": ("/memories", True),
    **dict.fromkeys(("group", "capture"), ("/groups", True)),
    **dict.fromkeys(
        ("member", "members", "invitation", "stranger", "privacy", "operator"), ("/members", False)
    ),
    **dict.fromkeys(
        ("repository", "repositories", "coding_policy", "review_policy"), ("/repositories", False)
    ),
    **dict.fromkeys(("github_token", "github_identity", "github_event"), ("/repositories", False)),
    **dict.fromkeys(("workspace", "settings", "grant"), ("/settings", False)),
    **dict.fromkeys(("model", "budget"), ("/models", False)),
    "charge": ("/usage", False),
    "finding": ("/reviews", False),
    "opencode": ("/opencode", False),
    "plugin_tool": ("/plugins", False),
    "condition": ("", False),
}
_OUTSIDE = {
    **dict.fromkeys(("provider", "model"), ("/providers", True)),
    **dict.fromkeys(("bot", "github_app", "deployment", "update", "jobs"), ("/deployment", False)),
    **dict.fromkeys(("token", "session", "operator"), ("/operator", False)),
    "workspace": ("/workspaces", False),
}
_IN_THE_SUBJECT = {"name", "full_name", "login", "tool", "purpose", "label", "slug", "username"}


def table(title: str, path: str, **options: Any) -> Table:
    return Table(title, path, FIELDS, extend=_in_words, **options)


async def _in_words(visit: PageContext, entries: Sequence[Record]) -> list[Record]:
    if any(change["field"] == "provider_id" for entry in entries for change in entry["changes"]):
        await visit.learn_names(["provider_id"])
    rows: list[Record] = []
    for entry in entries:
        noun, _, verb = entry["action"].partition(".")
        what = f"{label(noun)} {_VERBS.get(verb) or verb.replace('_', ' ')}"
        rows.append(
            {
                **entry,
                "what": "\n".join([what, *_changes(visit, entry)]),
                "subject": _subject(entry["subject"], noun),
                "links": {"subject": _link(visit, entry, noun)},
            }
        )
    return rows


def _subject(name: str, noun: str) -> str:
    """A short code says nothing by itself."""
    return f"{label(noun)} {name}".strip() if re.match(r"[0-9a-f]{6}(,|$)|$", name) else name


def _link(visit: PageContext, entry: Record, noun: str) -> str:
    root, pages = (WORKSPACE, _IN_WORKSPACE) if WORKSPACE in visit.path else ("", _OUTSIDE)
    if noun == "plugin" and not root and entry["subject_exists"]:
        return visit.url(f"/plugins/{entry['subject_id']}")
    if noun not in pages:
        return ""
    path, has_own_page = pages[noun]
    # A personal instruction and a private memory have no page that an operator may open.
    is_private = noun in ("instruction", "memory") and entry["user_id"]
    own = f"/{entry['subject_id']}" if has_own_page and entry["subject_exists"] and not is_private else ""
    return visit.url(root + path + own)


def _changes(visit: PageContext, entry: Record) -> Iterator[str]:
    for change in entry["changes"]:
        field = change["field"]
        name = re.sub(r"^(settings|rules|override)\.", "", field)
        old, new = (_value(visit, field, change[which]) for which in ("old", "new"))
        yield f"{', '.join(map(label, name.split('.')))}: {old} → {new}"
    if entry["detail"].get("key_replaced"):
        yield "The key was replaced."
    if not entry["changes"]:
        for name, value in entry["detail"].items():
            is_named = (
                name in _IN_THE_SUBJECT or name in ("user_id", "chat_id", "key_replaced") or is_id(value)
            )
            if not is_named and value not in (None, "", [], {}):
                yield f"{label(name)}: {_value(visit, name, value)}"


def _value(visit: PageContext, name: str, value: Any) -> str:
    match value:
        case None | "" | []:
            return "unlimited" if name in ("per_run", "per_month") else "not set"
        case bool():
            return "yes" if value else "no"
        case list():
            more = f" and {left} more" if (left := len(value) - _MOST_LISTED) > 0 else ""
            return ", ".join(_value(visit, name, each) for each in value[:_MOST_LISTED]) + more
        case dict():
            stated = {key: each for key, each in value.items() if each not in (None, "", [], {})}
            return "; ".join(
                f"{label(key).lower()} {_value(visit, key, each)}" for key, each in stated.items()
            )
    if name == "provider_id":
        return visit.names["provider_id"].get(value, "another provider")
    if name in ("cause", "trouble"):
        return causes.explain(value)
    return money(value) if name in MONEY and is_amount(value) else str(value)


_AUDIT = table("", f"{WORKSPACE}/audit", filters="action", empty="Nothing has been changed yet.")
PAGES = [Page(f"{WORKSPACE}/audit", "Audit", [_AUDIT], about="Who changed what.", menu="Settings")]
