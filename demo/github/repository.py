"""One repository: real git, and what people do around it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from demo.github.accounts import LEVELS, Grant, User
from demo.github.gitstore import NO_COMMIT, Files, GitStore
from demo.github.issue import Issue
from demo.github.pull import Pull
from demo.github.results import CheckRun, Release
from demo.github.wire import Json, not_found, now

if TYPE_CHECKING:
    from demo.github.server import GitHubStandIn


@dataclass(eq=False, repr=False)
class Repository:
    github: GitHubStandIn
    id: int
    full_name: str
    git: GitStore
    default_branch: str = "main"
    private: bool = True
    has_issues: bool = True
    archived: bool = False
    collaborators: dict[str, str] = field(default_factory=dict)  # login: read, triage, write, maintain, admin
    former_names: list[str] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    pulls: list[Pull] = field(default_factory=list)
    check_runs: list[CheckRun] = field(default_factory=list)
    releases: list[Release] = field(default_factory=list)
    allows_drafts: bool = True

    def __repr__(self) -> str:
        return f"Repository({self.full_name})"

    @property
    def owner(self) -> User:
        return self.github.user(self.full_name.split("/")[0])

    @property
    def name(self) -> str:
        return self.full_name.split("/")[1]

    @property
    def api_url(self) -> str:
        return f"{self.github.url}/repos/{self.full_name}"

    @property
    def clone_url(self) -> str:
        return f"{self.github.url}/{self.full_name}.git"

    @property
    def html_url(self) -> str:
        return f"{self.github.html_root}/{self.full_name}"

    @property
    def head(self) -> str:
        return self.branches[self.default_branch]

    @property
    def branches(self) -> dict[str, str]:
        return self.git.branches()

    @property
    def numbered(self) -> list[Issue]:
        return [*self.issues, *self.pulls]

    def role_of(self, login: str) -> str:
        roles = {name.lower(): role for name, role in self.collaborators.items()}
        return roles.get(login.lower(), "none" if self.private else "read")

    def read(self, path: str, ref: str | None = None) -> str | None:
        content = self.git.read(ref or self.default_branch, path)
        return None if content is None else content.decode()

    def commit(
        self,
        files: Files,
        message: str = "Change files",
        branch: str | None = None,
        *,
        by: str = "member",
        parent: str | None = None,
        at: datetime | None = None,
    ) -> str:
        """Pushes one commit; None deletes a file. A new branch starts at `head`; `parent` force-pushes."""
        branch, before = branch or self.default_branch, self.branches
        parent = parent or before.get(branch) or before.get(self.default_branch)
        sha = self.git.commit(branch, parent, files, message, by, at or now())
        self.pushed(branch, before.get(branch), sha, by)
        return sha

    def pushed(self, branch: str, before: str | None, after: str | None, by: str) -> None:
        self.announce(
            "push",
            by,
            ref=f"refs/heads/{branch}",
            before=before or NO_COMMIT,
            after=after or NO_COMMIT,
            created=not before,
            deleted=not after,
        )
        for pull in [pull for repo in self.github.repositories for pull in repo.pulls]:
            if (pull.head_repo, pull.head_ref, pull.state) != (self, branch, "open"):
                continue
            if after:
                pull.follow_head()
                pull.announce("synchronize", by, before=before, after=after)
            else:
                pull.close(by=by)

    def fork(self, login: str) -> Repository:
        fork = self.github.serve_local(f"{login}/{self.name}", self.git.path)
        fork.collaborators, fork.private = {login: "admin"}, self.private
        return fork

    def open_issue(
        self,
        title: str,
        body: str = "",
        *,
        by: str = "member",
        labels: Sequence[str] = (),
        at: datetime | None = None,
    ) -> Issue:
        issue = Issue(
            repo=self,
            id=self.github.next_id(),
            number=len(self.numbered) + 1,
            title=title,
            body=body,
            user=self.github.user(by),
            created_at=at or now(),
        )
        self.issues.append(issue)
        issue.labels = list(labels)
        issue.announce("opened", by, at)
        for name in labels:
            issue.record("labeled", by, at, label={"name": name})
            issue.announce("labeled", by, at, label={"name": name})
        return issue

    def open_pull(
        self,
        branch: str,
        title: str = "Change files",
        body: str = "",
        *,
        by: str = "member",
        base: str | None = None,
        draft: bool = False,
        fork: Repository | None = None,
        at: datetime | None = None,
    ) -> Pull:
        pull = Pull(
            repo=self,
            id=self.github.next_id(),
            number=len(self.numbered) + 1,
            title=title,
            body=body,
            user=self.github.user(by),
            head_repo=fork or self,
            head_ref=branch,
            base_ref=base or self.default_branch,
            draft=draft,
            created_at=at or now(),
        )
        pull.follow_head()
        self.pulls.append(pull)
        pull.announce("opened", by, at)
        return pull

    def check(
        self, ref: str, name: str, conclusion: str | None, summary: str = "", *, at: datetime | None = None
    ) -> CheckRun:
        """Reports a check on a branch or commit: "success", "failure", or None while it runs."""
        sha = self.git.resolve(ref) or ref
        branches = [branch for branch, tip in self.branches.items() if tip == sha]
        run = CheckRun(
            repo=self,
            id=self.github.next_id(),
            name=name,
            head_sha=sha,
            branch=ref if ref in branches else next(iter(branches), None),
            conclusion=conclusion,
            summary=summary,
            completed_at=(at or now()) if conclusion else None,
        )
        self.check_runs.append(run)
        shown = run.json() | {"check_suite": {"head_branch": run.branch}}
        self.announce(
            "check_run", "ci[bot]", action="completed" if conclusion else "created", check_run=shown
        )
        return run

    def release(
        self, tag: str, body: str = "", *, draft: bool = False, by: str = "member", at: datetime | None = None
    ) -> Release:
        release = Release(
            repo=self,
            id=self.github.next_id(),
            tag=tag,
            name=tag,
            body=body,
            author=self.github.user(by),
            prerelease="-" in tag,
            published_at=None if draft else at or now(),
        )
        self.releases.append(release)
        self.announce("release", by, action="created" if draft else "published", release=release.json())
        return release

    def issue(self, number: int) -> Issue:
        """The issue or pull request with this number."""
        for issue in self.numbered:
            if issue.number == number:
                return issue
        raise not_found()

    def rename(self, full_name: str) -> None:
        """Under another owner this is a transfer, which leaves the old owner's installation behind."""
        installation, old_owner = self.github.installation_of(self), self.owner
        self.former_names.append(self.full_name.lower())
        self.full_name = full_name
        if installation and self.owner is not old_owner:
            installation.remove(self)
            heirs = [other for other in installation.app.installations if other.account is self.owner]
            for heir in heirs:
                heir.repositories.append(self)
        self.announce("repository", "owner", action="renamed" if self.owner is old_owner else "transferred")

    def delete(self) -> None:
        self.announce("repository", "owner", action="deleted")
        if installation := self.github.installation_of(self):
            installation.repositories.remove(self)
        self.github.repositories.remove(self)

    def announce(self, event: str, by: str, **details: object) -> None:
        if (installation := self.github.installation_of(self)) and not installation.suspended:
            around = {"repository": self.json(), "sender": self.github.user(by).json()}
            payload = {**details, **around, "installation": {"id": installation.id}}
            self.github.webhooks.send(installation.app, event, payload)
        self.github.changed()

    def json_for(self, grant: Grant) -> Json:
        level = 0 if grant.installation else LEVELS[self.role_of(grant.user.login)]
        return self.json() | {"permissions": {"pull": level >= 1, "push": level >= 2, "admin": level >= 3}}

    def json(self) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "full_name": self.full_name,
            "owner": self.owner.json(),
            "private": self.private,
            "archived": self.archived,
            "has_issues": self.has_issues,
            "default_branch": self.default_branch,
            "clone_url": self.clone_url,
            "html_url": self.html_url,
        }
