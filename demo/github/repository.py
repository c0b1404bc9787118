"""One repository: real git, and what people do around it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from demo.github.accounts import ROLES, Grant, User
from demo.github.ci import Ci, Job, Status
from demo.github.gitstore import NO_COMMIT, Files, GitStore
from demo.github.issue import Issue
from demo.github.merging import Protection
from demo.github.pull import Pull
from demo.github.results import CheckRun, Release
from demo.github.wire import Json, not_found, now, stamp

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
    labels: list[str] = field(default_factory=lambda: ["bug", "documentation", "duplicate", "enhancement"])
    milestones: list[str] = field(default_factory=list)  # their titles, numbered from 1
    protection: Protection = field(default_factory=Protection)
    merge_methods: Sequence[str] = ("merge", "squash", "rebase")
    renamed_branches: dict[str, str] = field(default_factory=dict)
    activity: list[Json] = field(default_factory=list)
    empty_authors: set[str] = field(default_factory=set)  # their commits have `"author": {}`
    lfs: dict[str, bytes] = field(default_factory=dict)  # by SHA-256

    def __repr__(self) -> str:
        return f"Repository({self.full_name})"

    @cached_property
    def ci(self) -> Ci:
        return Ci(self)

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
        kind = "force_push" if parent else "push"
        parent = parent or before.get(branch) or before.get(self.default_branch)
        sha = self.git.commit(branch, parent, files, message, by, at or now())
        self.pushed(branch, before.get(branch), sha, by, kind=kind, at=at)
        return sha

    def pushed(
        self,
        branch: str,
        before: str | None,
        after: str | None,
        by: str,
        *,
        kind: str = "push",
        at: datetime | None = None,
    ) -> None:
        self.activity.append(
            {
                "id": self.github.next_id(),
                "ref": f"refs/heads/{branch}",
                "before": before or NO_COMMIT,
                "after": after or NO_COMMIT,
                "timestamp": stamp(at or now()),
                "activity_type": "branch_deletion" if not after else kind if before else "branch_creation",
                "actor": self.github.user(by).json(),
            }
        )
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

    def rename_branch(self, old: str, new: str) -> None:
        self.git.run("branch", "--move", old, new)
        self.renamed_branches[old] = new
        self.default_branch = new if old == self.default_branch else self.default_branch
        for pull in self.pulls:
            pull.base_ref = new if pull.base_ref == old else pull.base_ref
        self.announce("repository", "owner", action="edited")

    def locate(self, ref: str) -> tuple[str, str | None]:
        """A branch's or commit's SHA, and a branch that ends there."""
        sha = self.git.resolve(ref) or ref
        branches = [branch for branch, tip in self.branches.items() if tip == sha]
        return sha, ref if ref in branches else next(iter(branches), None)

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

    def propose(
        self,
        title: str,
        files: Files | None = None,
        body: str = "",
        *,
        by: str = "member",
        reviewers: Sequence[str] = (),
        approved_by: Sequence[str] = (),
        draft: bool = False,
        at: datetime | None = None,
    ) -> Pull:
        """A pull request on a branch of its own, in one step."""
        branch = f"change-{len(self.numbered) + 1}"
        self.commit(files or {f"{branch}.txt": title}, title, branch, by=by, at=at)
        pull = self.open_pull(branch, title, body, by=by, draft=draft, at=at)
        for login in reviewers:
            pull.request_review(login, by=by)
        for login in approved_by:
            pull.review(state="APPROVED", by=login)
        return pull

    def check(
        self, ref: str, name: str, conclusion: str | None, summary: str = "", *, at: datetime | None = None
    ) -> CheckRun:
        """Reports a check on a branch or commit: "success", "failure", or None while it runs."""
        sha, branch = self.locate(ref)
        run = CheckRun(
            repo=self,
            id=self.github.next_id(),
            name=name,
            head_sha=sha,
            branch=branch,
            started_at=at or now(),
            conclusion=conclusion,
            summary=summary,
            completed_at=(at or now()) if conclusion else None,
        )
        self.check_runs.append(run)
        run.announce()
        return run

    def fail_job(
        self,
        ref: str,
        name: str = "test",
        log: str = "",
        *,
        step: str = "Run pytest",
        workflow: str = "CI",
        flaky: bool = False,
        at: datetime | None = None,
    ) -> Job:
        """An Actions job whose step prints `log` and fails. A `flaky` one passes when it is run again."""
        job = self.ci.job(ref, name, workflow, step, at)
        job.output, job.flaky = log, flaky
        job.finish("failure", at)
        return job

    def pass_job(
        self, ref: str, name: str = "test", *, workflow: str = "CI", at: datetime | None = None
    ) -> Job:
        job = self.ci.job(ref, name, workflow, "Run pytest", at)
        job.finish("success", at)
        return job

    def status(
        self, ref: str, context: str, state: str, description: str = "", *, url: str | None = None
    ) -> Status:
        """Reports a commit status, as Jenkins does: "success", "failure", "error" or "pending"."""
        status = Status(
            id=self.github.next_id(),
            sha=self.locate(ref)[0],
            context=context,
            state=state,
            description=description,
            target_url=url,
            updated_at=now(),
        )
        self.ci.add_status(status)
        return status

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
        held = ROLES[: ROLES.index("none" if grant.installation else self.role_of(grant.user.login)) + 1]
        roles = {
            "pull": "read",
            "triage": "triage",
            "push": "write",
            "maintain": "maintain",
            "admin": "admin",
        }
        shown = self.json() | {"permissions": {name: role in held for name, role in roles.items()}}
        if grant.may(self, "contents:write"):  # nobody else is shown these
            names = {"merge": "merge_commit", "squash": "squash_merge", "rebase": "rebase_merge"}
            shown |= {f"allow_{name}": method in self.merge_methods for method, name in names.items()}
        return shown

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
