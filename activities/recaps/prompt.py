"""The recap's prompt, and the validation of the model's reply. A point with no source is dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from activities.recaps.discussion import Discussion, Point
from activities.recaps.repositories import RepositoryActivity
from models.chat.threads import Message
from models.frozen import Frozen
from models.github.content import PullRequest
from models.github.pull_status import age
from models.github.warnings import readable, warning_in
from models.providers.completions import Turn
from models.rows import now
from models.text.short_codes import as_code, code_of
from models.text.shorten import clip, cut, cut_line, one_line

_INSTRUCTIONS = Turn(role="system", text=Path(__file__).with_name("recap.md").read_text(encoding="utf-8"))
_TITLES = 25  # of each list
_GITHUB = 24_000  # characters, shared among the repositories
_FACT = 500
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
        "GitHub": "\n".join(
            cut("\n".join(_facts(each)), _GITHUB // len(repositories)) for each in repositories
        ),
        "Already recorded": "\n".join(recorded),
        "Messages": "\n".join(said),
    }
    body = "\n\n".join(f"{name}:\n{text}" for name, text in sections.items() if text)
    return _INSTRUCTIONS, Turn(role="user", text=f"Write the recap.\n\n{body}")


def _facts(happened: RepositoryActivity) -> list[str]:
    """What needs someone comes first, in case the rest is cut."""
    branch = happened.info.default_branch
    lists = {
        f"check failing on {branch}": [check.name for check in happened.failing or ()],
        "merged": [_described(pull.title, pull.body) for pull in happened.merged if not pull.user.is_bot],
        f"pushed directly to {branch}": [each.message for each in happened.pushes or ()],
        "waiting": [_waiting(happened, pull) for pull in happened.waiting if not pull.user.is_bot],
        "released": [_described(each.name or each.tag_name, each.body) for each in happened.releases],
        "issue opened": [_described(issue.title, issue.body) for issue in happened.opened],
        "issue closed": [issue.title for issue in happened.closed],
    }
    lines = [
        f"- {kind}: {cut_line(text, _FACT)}" for kind, texts in lists.items() for text in texts[:_TITLES]
    ]
    return [happened.info.full_name, *lines]


def _described(title: str, body: str) -> str:
    description = " ".join(filter(None, [warning_in(body), readable(body)]))
    return f"{title}. Description: {description}" if description else title


def _waiting(happened: RepositoryActivity, pull: PullRequest) -> str:
    status = happened.statuses.get(pull.number)
    facts = [*status.facts, f"next: {status.next_step}"] if status else []
    return f"{pull.title} ({', '.join([f'{age(pull.created_at, now())} old', *facts])})"


def parse_reply(reply: str, messages: Sequence[Message]) -> RecapReply | None:
    """Parses the model's reply, ignoring text around the JSON. None if it has no valid JSON."""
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
