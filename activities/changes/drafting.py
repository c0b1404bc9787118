"""Turns what was asked for into exact changes, checked against GitHub, so that the card shows real things."""

import re
from collections.abc import Iterable, Sequence

from activities.changes import texts
from activities.changes.authorization import Writer
from activities.changes.writes import merge_obstacle
from activities.ci.targets import locate
from infra.db import inboxes
from infra.github import changes, ci
from infra.github.issues import get_issue
from infra.github.pulls import get_pull
from infra.github.reviews import list_reviews
from models.failures import CallFailed, Problem, Refused
from models.github.changes import MOST_CHANGES, Change, ChangeCause, ChangeKind, ChangeRequest, Changes
from models.github.content import Issue
from models.github.inbox import parse_login
from models.github.types import TITLE_LIMIT, GitHubCause
from models.text.shorten import cut, cut_line, one_line

LONGEST_REVIEW = 8_000

_TEAM = re.compile(r"@?([\w-]+/[\w.-]+)", re.ASCII)
_DUPLICATE = re.compile(r"duplicate(?:[ _]of)?[\s:]*(?:#?(\d{1,9}))?")
_REASONS = {"": "", "completed": "completed", "not_planned": "not_planned", "not planned": "not_planned"}


async def draft(writer: Writer, requests: Sequence[ChangeRequest]) -> Changes:
    """Raises `Problem` for the first that cannot be done, so that no card is shown for half of a request."""
    drafter, items = _Drafter(writer), list[Change]()
    for request in requests:
        try:
            drafted = await drafter.draft(request, [c.kind for c in items if c.number == request.number])
        except Problem as problem:
            raise Problem(f"{texts.cannot(request)}: {problem}") from None
        except CallFailed as failure:
            raise Problem(f"{texts.cannot(request)}: {texts.why(failure.cause, request.action)}.") from None
        items += [change for change in drafted if change not in items]
        if len(items) > MOST_CHANGES:
            raise Problem(
                f"A card holds at most {MOST_CHANGES} changes, and each label or person counts as one."
            )
    repo = writer.access.repository.full_name
    return Changes(repo=repo, login=writer.login, is_shared=writer.own is None, items=tuple(items))


class _Drafter:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._session, self._name = writer, writer.access.session, writer.access.info.full_name
        self._issues: dict[int, Issue] = {}
        self._labels: list[str] | None = None

    async def draft(self, request: ChangeRequest, earlier: Sequence[ChangeKind]) -> list[Change]:
        """`earlier` is what the card already does to the same issue."""
        kind, value = request.action, request.value.strip()
        if kind is ChangeKind.RERUN:
            self._check(Change(kind=kind, number=0, title="", url=""))
            return await self._reruns(f"#{request.number}" if request.number else value)
        issue = await self._issue(request.number)
        if kind.needs_pull and not issue.is_pull:
            raise Problem("it is an issue, not a pull request.")
        if kind.needs_pull and issue.state != "open":
            raise _problem(ChangeCause.NOT_OPEN)
        change = Change(
            kind=kind, number=issue.number, title=issue.title, url=issue.html_url, author=issue.user.login
        )
        self._check(change)
        if kind.is_bound_to_head:
            if ChangeKind.UPDATE_BRANCH in earlier and kind is not ChangeKind.UPDATE_BRANCH:
                raise Problem("updating its branch makes a new commit, which needs a card of its own.")
            return [await self._bound(change, value, follows_another=bool(earlier))]
        return [change.model_copy(update=fields) for fields in await self._values(kind, issue, value)]

    def _check(self, change: Change) -> None:
        if cause := self._writer.refusal(change):
            raise _problem(cause)

    async def _issue(self, number: int) -> Issue:
        if not 0 < number < 2**31:
            raise Problem("give the number of an issue or a pull request.")
        try:
            self._issues[number] = self._issues.get(number) or await get_issue(
                self._session, self._name, number
            )
        except Refused as refused:
            if refused.cause != GitHubCause.NOT_FOUND:
                raise
            raise Problem(f"{self._name} has no #{number}.") from None
        return self._issues[number]

    async def _values(self, kind: ChangeKind, issue: Issue, value: str) -> list[dict[str, object]]:
        """The fields of each change that the value stands for."""
        match kind:
            case ChangeKind.LABEL:
                self._labels = self._labels or [
                    each.name async for each in changes.list_labels(self._session, self._name)
                ]
                return [{"value": name} for name in _chosen(value, self._labels, "the repository's labels")]
            case ChangeKind.UNLABEL:
                return [
                    {"value": name}
                    for name in _chosen(value, [each.name for each in issue.labels], "its labels")
                ]
            case ChangeKind.ASSIGN | ChangeKind.UNASSIGN | ChangeKind.REQUEST_REVIEW:
                return [
                    {"value": await self._person(kind, word)}
                    for word in value.replace(",", " ").split() or [""]
                ]
            case ChangeKind.MILESTONE if value:
                known = {
                    each.title: each.number
                    async for each in changes.list_milestones(self._session, self._name)
                }
                title = _one_of(value, known, "the open milestones")
                return [{"value": title, "target": known[title]}]
            case ChangeKind.TITLE:
                if not 0 < len(title := one_line(value)) <= TITLE_LIMIT:
                    raise Problem(f"a title has 1 to {TITLE_LIMIT} characters.")
                return [{"value": title}]
            case ChangeKind.CLOSE if not issue.is_pull:
                return [await self._reason(issue, value.lower())]
        return [{}]

    async def _person(self, kind: ChangeKind, word: str) -> str:
        if word.lower() in ("me", "@me"):
            return await self._own_login()
        if kind is ChangeKind.REQUEST_REVIEW and (team := _TEAM.fullmatch(word)):
            return team[1]
        if login := parse_login(word):
            return login
        raise Problem("give GitHub logins, separated by commas.")

    async def _own_login(self) -> str:
        if self._writer.own:
            return self._writer.login
        async with self._writer.desk.db.transaction() as tx:
            if login := await inboxes.login_of(tx, self._writer.actor):
                return login
        raise Problem("I do not know your GitHub login. Send /inbox me LOGIN.")

    async def _reason(self, issue: Issue, value: str) -> dict[str, object]:
        if not (duplicate := _DUPLICATE.fullmatch(value)):
            if value not in _REASONS:
                raise Problem("the reason is completed, not_planned, or duplicate of #N.")
            return {"value": _REASONS[value]}
        if not duplicate[1]:
            return {"value": "duplicate"}
        if (original := await self._issue(int(duplicate[1]))).is_pull or original.id == issue.id:
            raise Problem("it can only be a duplicate of another issue.")
        return {"value": f"duplicate of #{original.number}", "target": original.id}

    async def _bound(self, change: Change, value: str, follows_another: bool) -> Change:
        kind, session, name = change.kind, self._session, self._name
        pull = await get_pull(session, name, change.number)
        fields: dict[str, object] = {"head": pull.head.sha, "base": pull.base.ref}
        if kind is ChangeKind.UPDATE_BRANCH:
            return change.model_copy(update=fields)
        if kind is ChangeKind.MERGE:
            methods = self._writer.rights.merge_methods
            value = _one_of(value or next(iter(methods), ""), methods, "the repository's merge methods")
            # An earlier change on the card, such as an approval, may be what lifts the obstacle.
            if not follows_another and (cause := merge_obstacle(pull)) not in (
                None,
                ChangeCause.MERGEABILITY_UNKNOWN,
            ):
                raise _problem(str(cause))
        elif len(value) > LONGEST_REVIEW or not (value or kind is ChangeKind.APPROVE):
            raise Problem(f"give the review's text, of up to {LONGEST_REVIEW} characters.")
        reviews = [review async for review in list_reviews(session, name, pull.number)]
        fields |= {"value": value, "after": max((review.id for review in reviews), default=0)}
        if kind.needs_merging_on:
            checks = await ci.read_checks(session, name, pull.head.sha)
            fields |= {
                "checks": texts.checks(checks),
                "reviews": texts.reviews(pull, reviews),
                "failing": tuple(check.name for check in checks.failed),
            }
        return change.model_copy(update=fields)

    async def _reruns(self, ref: str) -> list[Change]:
        target = await locate(self._writer.access, ref)
        runs = [target.run] if target.run else await ci.list_runs(self._session, self._name, target.sha)
        drafted = []
        for run in (run for run in runs if run.has_failed):
            jobs = [
                job.name for job in await ci.checks_of_run(self._session, self._name, run) if job.has_failed
            ]
            drafted.append(
                Change(
                    kind=ChangeKind.RERUN,
                    number=0,
                    title=run.name,
                    url=run.html_url,
                    value=cut_line(", ".join(jobs), 200),
                    target=run.id,
                    after=run.run_attempt,
                    head=run.head_sha,
                )
            )
        if not drafted:
            is_running = any(run.conclusion is None for run in runs)
            raise (
                _problem(ChangeCause.STILL_RUNNING)
                if is_running
                else Problem("no Actions run has failed there.")
            )
        return drafted


def _problem(cause: str) -> Problem:
    return Problem(f"{texts.why(cause)}.")


def _chosen(value: str, among: Sequence[str], what: str) -> list[str]:
    """The options that a comma-separated value names. The whole value is tried first: it may be a label."""
    words = (
        [value]
        if value.casefold() in map(str.casefold, among)
        else [w for w in value.split(",") if w.strip()]
    )
    return [_one_of(word, among, what) for word in words or [""]]


def _one_of(word: str, among: Iterable[str], what: str) -> str:
    names = {name.casefold(): name for name in among}
    word = word.strip()
    if found := names.get(word.casefold()) or names.get(word.strip("`'\"“”").casefold()):
        return found
    raise Problem(
        f"“{cut_line(word)}” is not one of {what}: {cut(', '.join(names.values()), 1500) or 'none'}."
    )
