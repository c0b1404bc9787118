"""A recap as Markdown. Every count is the length of a list, and every title stays text."""

from collections.abc import Sequence

from activities.recaps.discussion import SHOWN, Discussion, Point
from activities.recaps.prompt import RecapReply
from activities.recaps.repositories import DirectPush, RepositoryActivity
from models.automations.periods import Period
from models.automations.recurrence import local
from models.github.content import CheckRun, IssueOrPull, PullRequest, Release
from models.github.pull_status import age
from models.github.types import RepositoryInfo
from models.github.warnings import warning_in
from models.rows import now
from models.text.markdown import code, link, literal
from models.text.shorten import clip, cut, one_line

_TITLE = 120
_WARNING = 200


def full_report(
    period: Period,
    zone: str,
    repositories: Sequence[RepositoryActivity],
    discussion: Discussion,
    reading: RecapReply,
    gaps: Sequence[str],
) -> str:
    parts = [f"**Recap** of {_span(period, zone)}", literal(reading.summary)]
    needs = [part for happened in repositories for part in _needs_someone(happened, len(repositories) > 1)]
    parts += ["**Needs someone**", *needs] if needs else []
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


def _needs_someone(happened: RepositoryActivity, among_several: bool) -> list[str]:
    info, url = happened.info, happened.info.html_url
    where, branch = f" in {literal(info.full_name)}" if among_several else "", code(info.default_branch)
    warnings = [
        f"{issue_link(pull)}: “{literal(cut(warning, _WARNING))}”"
        for pull in happened.merged
        if not pull.user.is_bot and (warning := warning_in(pull.body))
    ]
    people = sorted((pull for pull in happened.waiting if not pull.user.is_bot), key=lambda pull: pull.number)
    lists = [
        _listed(
            "Failing checks",
            [check_link(check, info) for check in happened.failing or ()],
            after=f": {branch} is red{where}",
        ),
        _listed("Merged with a warning", warnings, after=where),
        _listed(
            "Waiting pull requests", [_waiting(happened, pull) for pull in people], f"{url}/pulls", where
        ),
        _from_bots("Waiting", happened.waiting, where),
    ]
    return list(filter(None, lists))


def _waiting(happened: RepositoryActivity, pull: PullRequest) -> str:
    status = happened.statuses.get(pull.number)
    facts = ", ".join([f"{age(pull.created_at, now())} old", *(status.facts if status else ())])
    return f"{issue_link(pull)}: {literal(facts)}." + (
        f" Next: {literal(status.next_step)}." if status else ""
    )


def _from_bots(heading: str, pulls: Sequence[PullRequest], where: str = "") -> str:
    theirs = sorted((pull for pull in pulls if pull.user.is_bot), key=lambda pull: pull.number)
    bots = ", ".join(sorted({pull.user.login.removesuffix("[bot]") for pull in theirs}))
    numbers = [link(f"#{pull.number}", pull.html_url) for pull in theirs[:SHOWN]] + ["…"] * (
        len(theirs) > SHOWN
    )
    return f"{heading} from {literal(bots)} ({len(theirs)}){where}: {', '.join(numbers)}" if theirs else ""


def _push(direct: DirectPush, info: RepositoryInfo) -> str:
    push, subject = direct.push, _title(direct.message.partition("\n")[0])
    who = literal(push.actor.login) + (", **forced**" if push.activity_type == "force_push" else "")
    warning = warning_in(direct.message.partition("\n")[2])
    line = " ".join(
        filter(None, [link(push.after[:7], f"{info.html_url}/commit/{push.after}"), subject, f"({who})"])
    )
    return f"{line}: “{literal(cut(warning, _WARNING))}”" if warning else line


def _repository(happened: RepositoryActivity, period: Period, zone: str) -> list[str]:
    info, url = happened.info, happened.info.html_url
    merged = [issue_link(pull) for pull in happened.merged if not pull.user.is_bot]
    pushes = [each for each in happened.pushes or () if not each.push.actor.is_bot]
    by_bots = len(happened.pushes or ()) - len(pushes)
    branch = code(info.default_branch)
    lists = [
        _listed("Merged", merged, f"{url}/pulls?q=is%3Amerged"),
        _from_bots("Merged", happened.merged),
        _listed(f"Direct pushes to {branch}", [_push(each, info) for each in pushes], f"{url}/activity"),
        f"Direct pushes to {branch} by bots ({by_bots})" if by_bots else "",
        _listed("Issues opened", [*map(issue_link, happened.opened)], f"{url}/issues?q=is%3Aissue"),
        _listed("Issues closed", [*map(issue_link, happened.closed)], f"{url}/issues?q=is%3Aclosed"),
        _listed("Releases", [*map(release_link, happened.releases)], f"{url}/releases"),
    ]
    earlier = f", since {local(happened.period.since, zone)}" if happened.period != period else ""
    nothing = ": nothing else is new." if happened.has_news else ": nothing new."
    return [f"**{link(info.full_name, url)}**{earlier}{'' if any(lists) else nothing}", *lists]


def _listed(heading: str, items: Sequence[str], all_at: str | None = None, after: str = "") -> str:
    lines = list(items[:SHOWN])
    if rest := len(items) - len(lines):
        lines.append(link(f"and {rest} more", all_at) if all_at else f"and {rest} more")
    return "\n".join([f"{heading} ({len(items)}){after}", *(f"- {line}" for line in lines)]) if items else ""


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
