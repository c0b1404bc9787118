"""Pull requests over real branches, with reviews that may only comment where the diff allows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from demo.github.accounts import User
from demo.github.diffs import FileChange, changed_files, moved_line
from demo.github.issue import Comment, Issue
from demo.github.merging import Mergeability
from demo.github.wire import BODY_LIMIT, ApiError, Json, now, stamp

if TYPE_CHECKING:
    from demo.github.repository import Repository


@dataclass(eq=False, kw_only=True)
class Review:
    pull: Pull = field(repr=False)
    id: int
    user: User
    body: str
    state: str
    commit_id: str
    submitted_at: datetime = field(default_factory=now)

    @property
    def comments(self) -> list[ReviewComment]:
        return [comment for comment in self.pull.review_comments if comment.review is self]

    def json(self) -> Json:
        return {
            "id": self.id,
            "user": self.user.json(),
            "body": self.body,
            "state": self.state,
            "commit_id": self.commit_id,
            "submitted_at": stamp(self.submitted_at),
            "html_url": f"{self.pull.html_url}#pullrequestreview-{self.id}",
        }


@dataclass(eq=False, kw_only=True)
class ReviewComment(Comment):
    review: Review = field(repr=False)
    path: str
    side: str
    line: int | None
    original_line: int
    start_line: int | None
    diff_hunk: str = field(repr=False)
    in_reply_to: ReviewComment | None = field(default=None, repr=False)
    resolved_by: User | None = None  # set on a thread's first comment

    @property
    def html_url(self) -> str:
        return f"{self.issue.html_url}#discussion_r{self.id}"

    def reply(self, body: str, *, by: str = "member") -> ReviewComment:
        """GitHub wraps each reply in a review with no text."""
        draft = {"body": body, "in_reply_to": self.in_reply_to or self}
        return self.review.pull.review("", comments=[draft], by=by).comments[0]

    def resolve(self, *, by: str = "member") -> None:
        first, pull = self.in_reply_to or self, self.review.pull
        first.resolved_by = pull.repo.github.user(by)
        thread = {"comments": [c.json() for c in pull.review_comments if first in (c, c.in_reply_to)]}
        pull.repo.announce(
            "pull_request_review_thread", by, action="resolved", thread=thread, pull_request=pull.json()
        )

    def delete(self) -> None:
        self.review.pull.review_comments.remove(self)
        self.announce("deleted")

    def announce(self, action: str) -> None:
        pull = self.review.pull
        pull.updated_at = now()
        details = {"pull_request": pull.json(), "comment": self.json()}
        pull.repo.announce("pull_request_review_comment", self.user.login, action=action, **details)

    def json(self) -> Json:
        shown: Json = super().json() | ({"in_reply_to_id": self.in_reply_to.id} if self.in_reply_to else {})
        shown["pull_request_url"] = shown.pop("issue_url").replace("/issues/", "/pulls/")
        return shown | {
            "pull_request_review_id": self.review.id,
            "path": self.path,
            "side": self.side,
            "line": self.line,
            "original_line": self.original_line,
            "start_line": self.start_line,
            "diff_hunk": self.diff_hunk,
            "commit_id": self.review.pull.head_sha if self.line else self.review.commit_id,
            "original_commit_id": self.review.commit_id,
        }


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    head_repo: Repository = field(repr=False)
    head_ref: str
    base_ref: str
    head_sha: str = ""
    base_sha: str = ""
    draft: bool = False
    merged_at: datetime | None = None
    requested_reviewers: list[User] = field(default_factory=list)
    requested_teams: list[str] = field(default_factory=list)
    merged_by: User | None = None
    merge_method: str | None = None
    reviews: list[Review] = field(default_factory=list)
    review_comments: list[ReviewComment] = field(default_factory=list)

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/pull/{self.number}"

    @cached_property
    def mergeability(self) -> Mergeability:
        return Mergeability(self)

    def merge_base(self, head: str | None = None) -> str:
        return self.repo.git.run("merge-base", self.base_sha, head or self.head_sha)

    def files(self, head: str | None = None) -> list[FileChange]:
        return changed_files(self.repo.git, self.merge_base(head), head or self.head_sha)

    def follow_head(self) -> None:
        """Moves to the branch's newest commit, and moves or outdates the inline comments with it."""
        git, before, ref = self.repo.git, self.head_sha, f"refs/pull/{self.number}/head"
        git.run("fetch", "--no-tags", str(self.head_repo.git.path), f"+refs/heads/{self.head_ref}:{ref}")
        self.head_sha, self.base_sha = git.run("rev-parse", ref, f"refs/heads/{self.base_ref}").split()
        for comment in self.review_comments:
            if comment.line and comment.side == "RIGHT":
                line = moved_line(git, before, self.head_sha, comment.path, comment.line)
                comment.start_line = comment.start_line and line and comment.start_line + line - comment.line
                comment.line = line

    def mark_ready(self, *, by: str = "member") -> None:
        self.draft = False
        self.record("ready_for_review", by)
        self.announce("ready_for_review", by)

    def request_review(self, login: str, *, by: str = "member") -> None:
        reviewer = self.repo.github.user(login)
        self.requested_reviewers.append(reviewer)
        self.record("review_requested", by, requested_reviewer=reviewer.json())
        self.announce("review_requested", by, requested_reviewer=reviewer.json())

    def request_team(self, slug: str, *, by: str = "member") -> None:
        self.requested_teams.append(slug)
        self.record("review_requested", by, requested_team={"slug": slug})
        self.announce("review_requested", by, requested_team={"slug": slug})

    def merge(self, *, by: str = "member", at: datetime | None = None, method: str = "merge") -> str:
        """A rebase, like a squash, makes one commit here."""
        git, base = self.repo.git, self.repo.branches[self.base_ref]
        tree = git.run("merge-tree", "--write-tree", base, self.head_sha)
        parents = ["-p", base, *(["-p", self.head_sha] if method == "merge" else [])]
        sha = git.run("commit-tree", tree, *parents, "-m", f"Merge #{self.number}")
        git.run("update-ref", f"refs/heads/{self.base_ref}", sha)
        self.merged_at, self.merged_by, self.merge_method = at or now(), self.repo.github.user(by), method
        self.record("merged", by, at)
        self.close(by=by, at=self.merged_at)
        self.repo.pushed(self.base_ref, base, sha, by, kind="pr_merge", at=at)
        return sha

    def update_branch(self, *, by: str = "member") -> None:
        git, base, before = self.head_repo.git, self.repo.branches[self.base_ref], self.head_sha
        tree = git.run("merge-tree", "--write-tree", before, base)
        message = f"Merge branch '{self.base_ref}' into {self.head_ref}"
        sha = git.run("commit-tree", tree, "-p", before, "-p", base, "-m", message)
        git.run("update-ref", f"refs/heads/{self.head_ref}", sha)
        self.head_repo.pushed(self.head_ref, before, sha, by)

    def review(
        self,
        body: str = "",
        state: str = "COMMENTED",
        *,
        comments: Sequence[Json] = (),
        by: str = "member",
        commit_id: str | None = None,
    ) -> Review:
        """`comments` are as the API takes them. One that is out of place refuses the whole review."""
        github, commit_id = self.repo.github, commit_id or self.head_sha
        user = github.user(by)
        review = Review(
            pull=self, id=github.next_id(), user=user, body=body, state=state, commit_id=commit_id
        )
        files = {file.path: file for file in self.files(commit_id)} if comments else {}
        placed = [self._place(review, draft, files) for draft in comments]
        self.reviews.append(review)
        self.review_comments += placed
        self.requested_reviewers = [other for other in self.requested_reviewers if other is not user]
        self.updated_at = now()
        shown = review.json() | {"state": state.lower(), "body": body or None}
        self.repo.announce(
            "pull_request_review", by, action="submitted", review=shown, pull_request=self.json()
        )
        for comment in placed:
            comment.announce("created")
        return review

    def comment_on_line(self, path: str, line: int, body: str, *, by: str = "member") -> ReviewComment:
        return self.review(comments=[{"path": path, "line": line, "body": body}], by=by).comments[0]

    def _place(self, review: Review, draft: Json, files: dict[str, FileChange]) -> ReviewComment:
        if not 0 < len(draft.get("body") or "") <= BODY_LIMIT:
            raise _unprocessable("Body is blank or too long")
        parent: ReviewComment | None = draft.get("in_reply_to")
        return ReviewComment(
            issue=self,
            id=self.repo.github.next_id(),
            user=review.user,
            body=draft["body"],
            review=review,
            diff_hunk=parent.diff_hunk if parent else _hunk_of(draft, files),
            path=parent.path if parent else draft["path"],
            side=parent.side if parent else draft.get("side", "RIGHT"),
            line=parent.line if parent else draft["line"],
            original_line=parent.original_line if parent else draft["line"],
            start_line=parent.start_line if parent else draft.get("start_line"),
            in_reply_to=parent,
        )

    def announce(self, action: str, by: str, at: datetime | None = None, **details: object) -> None:
        self.updated_at = at or now()
        self.repo.announce("pull_request", by, action=action, pull_request=self.json(), **details)

    def issue_json(self) -> Json:
        # A pull request has one id as a pull request and another as an issue.
        link = {"html_url": self.html_url, "merged_at": stamp(self.merged_at)}
        return super().issue_json() | {"id": self.id + 10**9, "pull_request": link}

    def json(self) -> Json:
        head_repo = self.head_repo.json() if self.head_repo in self.repo.github.repositories else None
        shown = super().issue_json()
        del shown["comments"]  # a list of pull requests has no counts
        return shown | {
            "draft": self.draft,
            "merged_at": stamp(self.merged_at),
            "head": {"ref": self.head_ref, "sha": self.head_sha, "repo": head_repo},
            "base": {"ref": self.base_ref, "sha": self.base_sha, "repo": self.repo.json()},
            "requested_reviewers": [user.json() for user in self.requested_reviewers],
            "requested_teams": [{"slug": slug} for slug in self.requested_teams],
        }


def _unprocessable(reason: str) -> ApiError:
    return ApiError(422, "Unprocessable Entity", reason)


def _hunk_of(draft: Json, files: dict[str, FileChange]) -> str:
    if any(value is None for value in draft.values()):
        raise _unprocessable("nil is not a valid value")
    if not (file := files.get(draft.get("path", ""))):
        raise _unprocessable("Path could not be resolved")
    side, line = draft.get("side", "RIGHT"), draft.get("line", 0)
    if side not in ("LEFT", "RIGHT") or not (hunk := file.hunk_at(side, line)):
        raise _unprocessable("Line could not be resolved")
    if "start_line" in draft:
        start_side = str(draft.get("start_side", side))
        if file.hunk_at(start_side, draft["start_line"]) != hunk:
            raise _unprocessable("Start line must be part of the same hunk as the line")
        if start_side == side and draft["start_line"] >= line:
            raise _unprocessable("Start line must precede the end line")
    return hunk
