"""Issues and their comments. Each change is announced as GitHub would, whoever makes it."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from demo.github.accounts import User
from demo.github.wire import Json, now, stamp

if TYPE_CHECKING:
    from demo.github.repository import Repository


@dataclass(eq=False, kw_only=True)
class Comment:
    issue: Issue = field(repr=False)
    id: int
    user: User
    body: str
    created_at: datetime = field(default_factory=now)
    updated_at: datetime = field(default_factory=now)
    reactions: list[tuple[str, str]] = field(default_factory=list)  # (login, content)

    @property
    def html_url(self) -> str:
        return f"{self.issue.html_url}#issuecomment-{self.id}"

    def edit(self, body: str) -> None:
        self.body, self.updated_at = body, now()
        self.announce("edited")

    def delete(self) -> None:
        self.issue.comments.remove(self)
        self.announce("deleted")

    def announce(self, action: str) -> None:
        self.issue.updated_at = now()
        details = {"issue": self.issue.issue_json(), "comment": self.json()}
        self.issue.repo.announce("issue_comment", self.user.login, action=action, **details)

    def json(self) -> Json:
        return {
            "id": self.id,
            "user": self.user.json(),
            "body": self.body,
            "html_url": self.html_url,
            "issue_url": f"{self.issue.repo.api_url}/issues/{self.issue.number}",
            "created_at": stamp(self.created_at),
            "updated_at": stamp(self.updated_at),
        }


@dataclass(eq=False, kw_only=True)
class Issue:
    repo: Repository = field(repr=False)
    id: int
    number: int
    title: str
    body: str
    user: User
    labels: list[str] = field(default_factory=list)
    assignees: list[User] = field(default_factory=list)
    milestone: str | None = None
    state: str = "open"
    state_reason: str | None = None
    duplicate_of: Issue | None = field(default=None, repr=False)
    created_at: datetime = field(default_factory=now)
    updated_at: datetime = field(default_factory=now)
    closed_at: datetime | None = None
    comments: list[Comment] = field(default_factory=list)
    history: list[Json] = field(default_factory=list, repr=False)

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/issues/{self.number}"

    def comment(self, body: str, *, by: str = "member") -> Comment:
        github = self.repo.github
        comment = Comment(issue=self, id=github.next_id(), user=github.user(by), body=body)
        self.comments.append(comment)
        comment.announce("created")
        return comment

    def label(self, name: str, *, by: str = "member") -> None:
        self.labels.append(name)
        self.record("labeled", by, label={"name": name})
        self.announce("labeled", by, label={"name": name})

    def assign(self, login: str, *, by: str = "member", at: datetime | None = None) -> None:
        assignee = self.repo.github.user(login)
        self.assignees.append(assignee)
        self.record("assigned", by, at, assignee=assignee.json())
        self.announce("assigned", by, at, assignee=assignee.json())

    def close(self, *, by: str = "member", at: datetime | None = None) -> None:
        self.state, self.closed_at = "closed", at or now()
        self.record("closed", by, at)
        self.announce("closed", by, at)

    def reopen(self, *, by: str = "member") -> None:
        self.state, self.closed_at = "open", None
        self.record("reopened", by)
        self.announce("reopened", by)

    def record(self, event: str, by: str, at: datetime | None = None, **details: object) -> None:
        """Adds to the repository's list of issue events."""
        github = self.repo.github
        actor, created_at = github.user(by).json(), stamp(at or now())
        self.history.append(
            {"id": github.next_id(), "event": event, "actor": actor, "created_at": created_at, **details}
        )

    def announce(self, action: str, by: str, at: datetime | None = None, **details: object) -> None:
        self.updated_at = at or now()
        self.repo.announce("issues", by, action=action, issue=self.issue_json(), **details)

    def issue_json(self) -> Json:
        return {
            "id": self.id,
            "number": self.number,
            "title": self.title,
            "body": self.body or None,
            "user": self.user.json(),
            "state": self.state,
            "labels": [{"name": name} for name in self.labels],
            "node_id": f"N_{self.id}",
            "assignees": [user.json() for user in self.assignees],
            "milestone": self.milestone and milestone_json(self.repo, self.milestone),
            "comments": len(self.comments),
            "html_url": self.html_url,
            "created_at": stamp(self.created_at),
            "updated_at": stamp(self.updated_at),
            "closed_at": stamp(self.closed_at),
        }


def milestone_json(repo: Repository, title: str) -> Json:
    return {"number": repo.milestones.index(title) + 1, "title": title, "state": "open"}
