"""Check runs and releases."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from demo.github.accounts import User
from demo.github.wire import Json, now, stamp

if TYPE_CHECKING:
    from demo.github.repository import Repository


@dataclass(eq=False, kw_only=True)
class CheckRun:
    repo: Repository = field(repr=False)
    id: int
    name: str
    head_sha: str
    branch: str | None
    conclusion: str | None
    summary: str
    completed_at: datetime | None
    started_at: datetime = field(default_factory=now)
    annotations: list[Json] = field(default_factory=list)

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/runs/{self.id}"

    def annotate(self, path: str, line: int, message: str, level: str = "failure") -> None:
        place = {"path": path, "start_line": line, "end_line": line}
        self.annotations.append(place | {"annotation_level": level, "title": None, "message": message})

    def announce(self) -> None:
        shown = self.json() | {"check_suite": {"head_branch": self.branch}}
        action = "completed" if self.conclusion else "created"
        self.repo.announce("check_run", "ci[bot]", action=action, check_run=shown)

    def json(self) -> Json:
        # As on GitHub, a fork's pull requests are not listed.
        pulls = [p for p in self.repo.pulls if p.head_sha == self.head_sha and p.head_repo is self.repo]
        return {
            "id": self.id,
            "name": self.name,
            "head_sha": self.head_sha,
            "status": "completed" if self.conclusion else "in_progress",
            "conclusion": self.conclusion,
            "completed_at": stamp(self.completed_at),
            "started_at": stamp(self.started_at),
            "html_url": self.html_url,
            "app": {"slug": "ci"},
            "output": {
                "title": None,
                "summary": self.summary or None,
                "text": None,
                "annotations_count": len(self.annotations),
            },
            "pull_requests": [{"number": pull.number} for pull in pulls if pull.state == "open"],
        }


@dataclass(eq=False, kw_only=True)
class Release:
    repo: Repository = field(repr=False)
    id: int
    tag: str
    name: str
    body: str
    author: User
    prerelease: bool
    published_at: datetime | None  # None for a draft

    def json(self) -> Json:
        return {
            "id": self.id,
            "tag_name": self.tag,
            "name": self.name or None,
            "body": self.body or None,
            "author": self.author.json(),
            "draft": self.published_at is None,
            "prerelease": self.prerelease,
            "published_at": stamp(self.published_at),
            "html_url": f"{self.repo.html_url}/releases/tag/{self.tag}",
        }
