"""An inbox as a message, and as text for the model."""

from collections.abc import Sequence

from activities.inbox.reading import Inbox
from models.github.inbox import InboxItem
from models.github.pull_status import age
from models.rows import now
from models.telegram.types import Keyboard
from models.text.markdown import link, literal
from models.text.shorten import cut_line, paragraphs

SHOWN = 15
NO_LOGIN = (
    "I do not know who you are on GitHub. "
    "Send /inbox me LOGIN, or /github connect if your team uses the GitHub App."
)
_FOR_THE_MODEL = 100


def message(heading: str, items: Sequence[InboxItem], notes: Sequence[str] = ()) -> tuple[str, Keyboard]:
    shown = items[:SHOWN]
    lines = [f"{number}. {_line(item)}" for number, item in enumerate(shown, 1)]
    more = f"And {len(items) - SHOWN} newer ones." if len(items) > SHOWN else ""
    text = paragraphs(heading, "\n".join(lines), more, *map(literal, notes))
    return text, tuple(item.buttons for item in shown if item.buttons)


def for_model(inbox: Inbox) -> str:
    lines = [
        f"{item.reason}, {age(item.since, now())} old: {item.name} {cut_line(item.title, 200)} {item.url}"
        for item in inbox.items[:_FOR_THE_MODEL]
    ]
    more = (
        f"[{len(inbox.items) - len(lines)} newer ones are left out.]" if len(inbox.items) > len(lines) else ""
    )
    whose = f"Their GitHub login is {inbox.login}." if inbox.login else NO_LOGIN
    return paragraphs(whose, "\n".join(lines) or "Nothing waits.", more, *inbox.gaps)


def _line(item: InboxItem) -> str:
    what = " ".join(filter(None, [item.name and link(item.name, item.url), literal(cut_line(item.title))]))
    return f"**{item.reason.capitalize()}**, {age(item.since, now())} old: {what}"
