"""Formats the API's names and values for a page."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

from api.panel.rest import Record
from models.providers.prices import dollars
from models.rows import now

MONEY = {"amount", "spent", "estimated", "in_flight", "held", "reserved", "per_run", "per_month"}
_LABELS = {
    "created_at": "When",
    "user_id": "Telegram user",
    "decided_by": "Decided by",
    "from_settings": "Set by",
    "full_name": "Repository",
    "html_url": "On GitHub",
    "install_url": "Install it",
    "base_url": "Base URL",
    "api_key": "API key",
    "api": "API",
    "url": "Link",
    "app_id": "App ID",
    "amount": "Cost",
    "timezone": "Time zone",
    "per_run": "Per request",
    "used_at": "Last used",
    "seen_at": "Last heard",
    "subject_id": "Belongs to",
    "is_shared": "Shared",
    "has_key": "Has a key",
    "env": "Environment",
    "issue_url": "Issue",
    "pull.url": "Pull request",
    "pull_id": "Pull request",
    "posted.url": "On GitHub",
    "server.url": "URL",
    "figures.prices.value.input": "Input price",
    "figures.prices.value.output": "Output price",
    "per_dollar": "Exchange rate",
    "parameters.properties": "Parameters",
    "allows_merging": "Merging from chat",
    "secret_names": "Secrets",
    "repo": "Repository",
    "draft": "Waiting draft",
    "reach": "Applies to",
    "trouble": "Problem",
    "fault": "Problem",
    "subject": "Which",
    "actor": "Who",
    "cached_percent": "Cached",
    "workflow_id": "Workflow id",
    "figures.prices.source": "Price from",
    "figures.context_window.value": "Context",
}
_TONES = {
    "good": "answered succeeded done approved reported verified delivered published merged finished fixed "
    "granted sent",
    "bad": "failed rejected error critical stopped lost",
    "doubt": "unknown uncertain warning missed blocked expired estimated paused",
    "busy": "running queued reserved pending implementing checking publishing",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}
_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))


def label(name: str) -> str:
    last = name.rpartition(".")[2]
    plain = last.removesuffix("_id").removesuffix("_at").replace("_", " ").capitalize()
    return (
        _LABELS.get(name)
        or _LABELS.get(last)
        or plain.replace("Github", "GitHub").replace("Opencode", "OpenCode")
    )


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def pick(record: Record, name: str) -> Any:
    found: Any = record
    for part in name.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    return found


def cell(record: Record, name: str) -> Any:
    """Like `pick`, but a sum of money is put in words where its figure alone would mislead."""
    if name.startswith("figures.prices.value.") and "figures" in record:
        return _price(pick(record, "figures.prices.value"), name.rpartition(".")[2])
    if name == "spent" and record.get("unpriced_calls"):
        return spend(record["spent"], record["unpriced_calls"])
    return pick(record, name)


def _price(prices: Record | None, which: str) -> str:
    if prices is None:
        return "unknown"
    if prices["currency"] == "USD":
        return money(prices[which])
    in_dollars = money(round(Decimal(prices[which]) / Decimal(prices["per_dollar"]), 9))
    return f"{prices[which]} {prices['currency']} ({in_dollars})"


def spend(amount: str | float, unpriced_calls: int) -> str:
    if not unpriced_calls:
        return money(amount)
    return f"at least {money(amount)}" if Decimal(str(amount)) else "price unknown"


def is_id(value: object) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", str(value)))


def is_moment(text: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)", text))


def is_amount(value: object) -> bool:
    return bool(re.fullmatch(r"\d{1,20}(\.\d+)?", str(value)))


def tone(state: str) -> str:
    return _TONE_OF.get(state, "")


def money(amount: str | Decimal | float) -> str:
    return dollars(Decimal(str(amount)))


def span(seconds: float) -> str:
    for unit, size in _UNITS:
        if seconds >= size:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds * 1000:.0f} ms" if 0 < seconds < 1 else f"{seconds:.1f} s".replace(".0 ", " ")


def between(start: str, end: str) -> float:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def ago(moment: str) -> str:
    seconds = between(moment, now().isoformat())
    return (
        "just now" if abs(seconds) < 60 else f"{span(seconds)} ago" if seconds > 0 else f"in {span(-seconds)}"
    )
