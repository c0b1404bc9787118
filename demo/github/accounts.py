"""Who is calling, and what their token lets them do in a repository."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from demo.github.wire import Json

if TYPE_CHECKING:
    from demo.github.apps import Installation
    from demo.github.repository import Repository

LEVELS = {"none": 0, "read": 1, "triage": 1, "write": 2, "maintain": 2, "admin": 3}
ROLES = list(LEVELS)


@dataclass(eq=False)
class User:
    id: int
    login: str
    type: str = "User"
    token: str = ""

    def json(self) -> Json:
        return {"id": self.id, "login": self.login, "type": self.type}


@dataclass(eq=False)
class Grant:
    """What one token stands for. `permissions` and `repositories` narrow it; None leaves it whole."""

    user: User
    permissions: Mapping[str, str] | None = None
    repositories: list[Repository] | None = None
    installation: Installation | None = None
    through_app: bool = False
    expires_at: datetime | None = None
    fine_grained: bool = False  # such a personal token cannot be given the Checks permission
    awaits_sso: bool = False  # it is not authorized for the organization's single sign-on

    def sees(self, repo: Repository) -> bool:
        return not repo.private or self._reaches(repo)

    def may(self, repo: Repository, need: str) -> bool:
        """`need` is like "issues:write"."""
        area, level = need.split(":")
        if level == "read" and not repo.private:
            return True
        if not self._reaches(repo) or (self.fine_grained and area == "checks"):
            return False
        if self.permissions is not None and area != "metadata":
            return LEVELS[self.permissions.get(area, "none")] >= LEVELS[level] and self._role_allows(
                repo, need
            )
        return self._role_allows(repo, need)

    def has_role(self, repo: Repository, role: str) -> bool:
        """An installation has no role: its permissions alone decide."""
        return bool(self.installation) or ROLES.index(repo.role_of(self.user.login)) >= ROLES.index(role)

    def _reaches(self, repo: Repository) -> bool:
        if self.repositories is not None and repo not in self.repositories:
            return False
        if self.installation:
            return repo in self.installation.repositories and not self.installation.suspended
        if self.through_app and not repo.github.installation_of(repo):
            return False
        return repo.role_of(self.user.login) != "none"

    def _role_allows(self, repo: Repository, need: str) -> bool:
        # Anyone who can read a repository can open issues and pull requests there, and comment.
        if self.installation or need.endswith(":read") or need.startswith(("issues:", "pull_requests:")):
            return True
        return LEVELS[repo.role_of(self.user.login)] >= LEVELS["write"]
