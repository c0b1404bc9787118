"""Makes one change on GitHub, and reads whether it has been made."""

from dataclasses import dataclass

from activities.repositories.access import RepositoryAccess
from infra.github import changes, ci
from infra.github.changes import ReviewEvent
from infra.github.client import GitHubSession
from infra.github.history import compare
from infra.github.issues import get_issue
from infra.github.pulls import get_pull
from infra.github.reviews import list_reviews
from models.failures import NotSent, Refused
from models.github.changes import Change, ChangeCause, ChangeKind, Made, verdicts
from models.github.content import Issue, PullRequest
from models.text.shorten import one_line, paragraphs

# Any state that is not listed here stops a merge.
_MERGE_STATES = {
    "clean": None,
    "has_hooks": None,
    "unstable": None,  # a check that is not required has not passed
    "unknown": ChangeCause.MERGEABILITY_UNKNOWN,
    "dirty": ChangeCause.CONFLICTS,
    "behind": ChangeCause.BEHIND,
}
_REVIEWS: dict[ChangeKind, tuple[ReviewEvent, str]] = {
    ChangeKind.REVIEW: ("COMMENT", "commented"),
    ChangeKind.REQUEST_CHANGES: ("REQUEST_CHANGES", "changes_requested"),
    ChangeKind.APPROVE: ("APPROVE", "approved"),
}
_LOOK_AGAIN_SECONDS = 2


def merge_obstacle(pull: PullRequest) -> ChangeCause | None:
    return ChangeCause.DRAFT if pull.draft else _MERGE_STATES.get(pull.mergeable_state, ChangeCause.PROTECTED)


def outdated_by(pull: PullRequest, change: Change) -> ChangeCause | None:
    """What has happened to the pull request that voids a card with this change."""
    if pull.state != "open":
        return ChangeCause.NOT_OPEN
    if change.kind.is_bound_to_head and pull.head.sha != change.head:
        return ChangeCause.HEAD_MOVED
    if change.kind.is_bound_to_head and pull.base.ref != change.base:
        return ChangeCause.BASE_CHANGED
    return None


@dataclass(frozen=True)
class ChangeWrite:
    access: RepositoryAccess  # for reading
    change: Change
    login: str
    marker: str  # for a review under a shared name, which must not pass for its owner's own words

    async def make(self, session: GitHubSession) -> Made:
        """Makes the change. It reads GitHub first, so that it acts only on what the card showed."""
        if await self.is_made():
            return Made(already=True)
        if self.change.kind.needs_pull:
            await self._change_pull(session, await self._unchanged_pull())
        elif self.change.kind is ChangeKind.RERUN:
            await ci.rerun_failed_jobs(session, self._name, self.change.target)
        elif (issue := await self._change_issue(session)) and not self._holds_for(issue):
            raise Refused(ChangeCause.IGNORED)
        return Made()

    async def find(self) -> Made | None:
        return Made() if await self.is_made() else None

    async def is_made(self) -> bool:
        change, reader, name = self.change, self.access.session, self._name
        if change.kind is ChangeKind.RERUN:
            return (await ci.get_run(reader, name, change.target)).run_attempt > change.after
        if change.kind.is_review:
            return await self._has_review()
        if not change.kind.needs_pull:
            return self._holds_for(await get_issue(reader, name, change.number))
        pull = await get_pull(reader, name, change.number)
        match change.kind:
            case ChangeKind.REQUEST_REVIEW:
                owner = self.access.info.owner
                asked = [
                    *(a.login for a in pull.requested_reviewers),
                    *(f"{owner}/{t.slug}" for t in pull.requested_teams),
                ]
                return change.value.lower() in map(str.lower, asked)
            case ChangeKind.READY:
                return not pull.draft
            case ChangeKind.UPDATE_BRANCH:
                return (await compare(reader, name, pull.base.ref, pull.head.sha)).behind_by == 0
        return pull.is_merged and pull.head.sha == change.head

    @property
    def _name(self) -> str:
        return self.access.info.full_name

    @property
    def _body(self) -> str:
        return paragraphs(self.change.value, self.marker)

    async def _has_review(self) -> bool:
        change = self.change
        wanted = self.login.lower(), _REVIEWS[change.kind][1], change.head, one_line(self._body)
        async for review in list_reviews(self.access.session, self._name, change.number):
            if review.id > change.after and (
                (review.user.login.lower(), review.state, review.commit_id, one_line(review.body)) == wanted
            ):
                return True
        return False

    def _holds_for(self, issue: Issue) -> bool:
        kind, value = self.change.kind, self.change.value
        match kind:
            case ChangeKind.LABEL | ChangeKind.UNLABEL:
                return any(label.name == value for label in issue.labels) == (kind is ChangeKind.LABEL)
            case ChangeKind.ASSIGN | ChangeKind.UNASSIGN:
                is_assigned = any(person.login.lower() == value.lower() for person in issue.assignees)
                return is_assigned == (kind is ChangeKind.ASSIGN)
            case ChangeKind.MILESTONE:
                return (issue.milestone.number if issue.milestone else 0) == self.change.target
            case ChangeKind.TITLE:
                return issue.title == value
        return issue.state == ("closed" if kind is ChangeKind.CLOSE else "open")

    async def _change_issue(self, session: GitHubSession) -> Issue | None:
        """Changes an issue. Returns the updated issue for changes that GitHub may silently ignore."""
        change, at = self.change, (session, self._name, self.change.number)
        match change.kind:
            case ChangeKind.LABEL | ChangeKind.UNLABEL:
                await (changes.add_label if change.kind is ChangeKind.LABEL else changes.remove_label)(
                    *at, change.value
                )
                return None
            case ChangeKind.ASSIGN | ChangeKind.UNASSIGN:
                return await changes.set_assigned(*at, change.value, on=change.kind is ChangeKind.ASSIGN)
            case ChangeKind.MILESTONE:
                return await changes.update_issue(*at, {"milestone": change.target or None})
            case ChangeKind.TITLE:
                return await changes.update_issue(*at, {"title": change.value})
            case ChangeKind.REOPEN:
                return await changes.update_issue(*at, {"state": "open"})
        why = {"state_reason": change.value.partition(" ")[0], "duplicate_issue_id": change.target}
        return await changes.update_issue(*at, {"state": "closed"} | {k: v for k, v in why.items() if v})

    async def _unchanged_pull(self) -> PullRequest:
        pull = await get_pull(self.access.session, self._name, self.change.number)
        if cause := outdated_by(pull, self.change):
            raise Refused(cause)
        return pull

    async def _change_pull(self, session: GitHubSession, pull: PullRequest) -> None:
        change, at = self.change, (session, self._name, self.change.number)
        match change.kind:
            case ChangeKind.REQUEST_REVIEW:
                await changes.request_review(*at, change.value)
            case ChangeKind.READY:
                await changes.mark_ready(session, pull.node_id)
            case ChangeKind.UPDATE_BRANCH:
                if pull.mergeable_state == "dirty":
                    raise Refused(ChangeCause.CONFLICTS)
                await changes.update_branch(*at, change.head)
            case ChangeKind.MERGE:
                await self._check_mergeable(pull)
                await changes.merge_pull(*at, change.head, change.value)
            case _:
                await changes.submit_review(*at, _REVIEWS[change.kind][0], change.head, self._body)

    async def _check_mergeable(self, pull: PullRequest) -> None:
        """Raises unless the pull request may be merged. GitHub itself lets an admin bypass protection."""
        if (cause := merge_obstacle(pull)) is ChangeCause.MERGEABILITY_UNKNOWN:
            raise NotSent(cause, retry_after=_LOOK_AGAIN_SECONDS)
        if cause:
            raise Refused(cause)
        await self._check_nothing_worse(pull)

    async def _check_nothing_worse(self, pull: PullRequest) -> None:
        """Where no protection stops it, a person still decided only on what the card showed."""
        change, reader = self.change, self.access.session
        if pull.mergeable_state == "unstable":
            failed = (await ci.read_checks(reader, self._name, pull.head.sha)).failed
            if any(check.name not in change.failing for check in failed):
                raise Refused(ChangeCause.NOW_FAILING)
        standing = verdicts([review async for review in list_reviews(reader, self._name, pull.number)])
        if any(review.id > change.after and review.state == "changes_requested" for review in standing):
            raise Refused(ChangeCause.NOW_SENT_BACK)
