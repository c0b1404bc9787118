"""A recap as Markdown. Every count is the length of a list, and every title stays text."""

from collections.abc import Sequence

from activities.recaps.discussion import SHOWN, Discussion, Point
from activities.recaps.prompt import RecapReply
from activities.recaps.repositories import RepositoryActivity
from models.automations.periods import Period
from models.automations.recurrence import local
from models.github.content import CheckRun, IssueOrPull, Release
from models.github.types import RepositoryInfo
from models.text.markdown import link, literal
from models.text.shorten import clip, one_line

_TITLE = 120


def full_report(
    period: Period,
    zone: str,
    repositories: Sequence[RepositoryActivity],
    discussion: Discussion,
    reading: RecapReply,
    gaps: Sequence[str],
) -> str:
    parts = [f"**Recap** of {_span(period, zone)}", literal(reading.summary)]
    for happened in repositories:
        parts += _repository(happened, period, zone)
    parts += [
        _listed(
            "**Decisions**", [_point(each, zone) for each in (*reading.decisions, *discussion.decisions)]
        ),
        _listed("**Open to-dos**", [_point(each, zone) for each in (*reading.todos, *discussion.todos)]),
        "\n".join(["**Not covered**", *(f"- {literal(gap)}" for gap in gaps)]) if gaps else "",
    ]
    return "\n\n".join(filter(None, parts))


def one_line_report(
    period: Period,
    zone: str,
    repositories: Sequence[RepositoryActivity],
    discussion: Discussion,
    gaps: Sequence[str],
) -> str:
    counts = {
        "waiting pull requests": sum(len(each.waiting) for each in repositories),
        "failing checks": sum(len(each.failing or ()) for each in repositories),
        "open to-dos": len(discussion.todos),
    }
    standing = ", ".join(f"{name} ({count})" for name, count in counts.items() if count)
    sentences = [f"Nothing new from {_span(period, zone)}.", f"From before: {standing}." if standing else ""]
    return literal(" ".join(filter(None, [*sentences, *gaps])))


def issue_link(ticket: IssueOrPull) -> str:
    return (
        f"{link(f'#{ticket.number}', ticket.html_url)} {_title(ticket.title)} ({literal(ticket.user.login)})"
    )


def check_link(check: CheckRun, info: RepositoryInfo) -> str:
    return link(
        clip(one_line(check.name), _TITLE), check.html_url or f"{info.html_url}/commit/{check.head_sha}"
    )


def release_link(release: Release) -> str:
    name = _title(release.name) if release.name != release.tag_name else ""
    return f"{link(release.tag_name, release.html_url)} {name}".strip()


def _repository(happened: RepositoryActivity, period: Period, zone: str) -> list[str]:
    info, url = happened.info, happened.info.html_url
    lists = [
        _listed("Merged", [*map(issue_link, happened.merged)], f"{url}/pulls?q=is%3Amerged"),
        _listed("Waiting pull requests", [*map(issue_link, happened.waiting)], f"{url}/pulls"),
        _listed("Issues opened", [*map(issue_link, happened.opened)], f"{url}/issues?q=is%3Aissue"),
        _listed("Issues closed", [*map(issue_link, happened.closed)], f"{url}/issues?q=is%3Aclosed"),
        _listed("Failing checks", [check_link(check, info) for check in happened.failing or ()]),
        _listed("Releases", [*map(release_link, happened.releases)], f"{url}/releases"),
    ]
    earlier = f", since {local(happened.period.since, zone)}" if happened.period != period else ""
    return [f"**{link(info.full_name, url)}**{earlier}{'' if any(lists) else ': nothing new.'}", *lists]


def _listed(heading: str, items: Sequence[str], all_at: str | None = None) -> str:
    lines = list(items[:SHOWN])
    if rest := len(items) - len(lines):
        lines.append(link(f"and {rest} more", all_at) if all_at else f"and {rest} more")
    return "\n".join([f"{heading} ({len(items)})", *(f"- {line}" for line in lines)]) if items else ""


def _point(point: Point, zone: str) -> str:
    if point.source is None:
        return literal(point.text)
    who = point.source.byline
    said = link(who, point.url) if point.url else literal(f"{who}, {local(point.source.created_at, zone)}")
    return f"{literal(point.text)} ({said})"


def _title(text: str) -> str:
    return literal(clip(one_line(text), _TITLE))


def _span(period: Period, zone: str) -> str:
    return f"{local(period.since, zone)} to {local(period.until, zone)}"
