"""The recap's prompt, and the validation of the model's reply. A point with no source is dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from activities.recaps.discussion import Discussion, Point
from activities.recaps.repositories import RepositoryActivity
from models.chat.threads import Message
from models.frozen import Frozen
from models.providers.completions import Turn
from models.text.short_codes import as_code, code_of
from models.text.shorten import clip, one_line

_INSTRUCTIONS = Turn(role="system", text=Path(__file__).with_name("recap.md").read_text(encoding="utf-8"))
_TITLES = 25  # of each list
_GITHUB = 12_000  # characters
_TRANSCRIPT = 48_000  # characters, shared among the messages
_SUMMARY = 700
_POINT = 300


class _Claim(Frozen):
    text: str
    message: str | int = ""


class _Reply(Frozen):
    summary: str = ""
    decisions: tuple[_Claim, ...] = ()
    todos: tuple[_Claim, ...] = ()


@dataclass(frozen=True)
class RecapReply:
    summary: str = ""
    decisions: Sequence[Point] = ()
    todos: Sequence[Point] = ()


def prompt_for(
    repositories: Sequence[RepositoryActivity], discussion: Discussion, focus: str
) -> tuple[Turn, Turn]:
    share = _TRANSCRIPT // max(len(discussion.messages), 1)
    recorded = [point.text for point in (*discussion.decisions[:_TITLES], *discussion.todos[:_TITLES])]
    said = [f"[{code_of(m.id)}] {m.byline}: {clip(one_line(m.text), share)}" for m in discussion.messages]
    sections = {
        "The team asked for": focus,
        "GitHub": clip("\n".join(line for each in repositories for line in _titles(each)), _GITHUB),
        "Already recorded": "\n".join(recorded),
        "Messages": "\n".join(said),
    }
    body = "\n\n".join(f"{name}:\n{text}" for name, text in sections.items() if text)
    return _INSTRUCTIONS, Turn(role="user", text=f"Write the recap.\n\n{body}")


def _titles(happened: RepositoryActivity) -> list[str]:
    lists = {
        "merged": [pull.title for pull in happened.merged],
        "waiting": [pull.title for pull in happened.waiting],
        "issue opened": [issue.title for issue in happened.opened],
        "issue closed": [issue.title for issue in happened.closed],
        "check failing": [check.name for check in happened.failing or ()],
        "released": [release.name or release.tag_name for release in happened.releases],
    }
    lines = [f"- {kind}: {one_line(title)}" for kind, titles in lists.items() for title in titles[:_TITLES]]
    return [happened.info.full_name, *lines]


def parse_reply(reply: str, messages: Sequence[Message]) -> RecapReply | None:
    """Models wrap JSON in prose and fences. None if there is none."""
    try:
        parsed = _Reply.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
    except ValidationError:
        return None
    by_code = {code_of(message.id): message for message in messages}

    def sourced(claims: Sequence[_Claim]) -> list[Point]:
        found = [(one_line(claim.text), by_code.get(as_code(str(claim.message)))) for claim in claims]
        return [Point(clip(text, _POINT), source) for text, source in found if text and source]

    return RecapReply(
        clip(one_line(parsed.summary), _SUMMARY), sourced(parsed.decisions), sourced(parsed.todos)
    )
