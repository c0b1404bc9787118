"""Which folders OpenCode may be pointed at. Every path is judged after its symlinks are resolved."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from models.failures import Problem

NAME_LIMIT = 60  # characters; four bytes each still fit in a file name
_PATH_LIMIT = 1024
_QUOTES = "\"'`“”‘’«»"


def unquoted(typed: str) -> str:
    return typed.strip().strip(_QUOTES).strip()


def project_name(typed: str) -> str:
    """The folder name for `/new NAME`. A path is refused rather than quietly turned into a name."""
    name = unquoted(typed).rstrip("/")
    if "/" in name or "\\" in name or name.startswith((".", "~")):
        raise Problem("A project name is not a path and cannot start with a dot. For a path, use /link.")
    if len(name) > NAME_LIMIT:
        raise Problem(f"A project name can have {NAME_LIMIT} characters at most.")
    if not (folder := folder_name(name)):
        raise Problem("Give the project a name with a letter or a digit in it: /new my-project")
    return folder


def folder_name(title: str) -> str:
    """A safe folder name for any title, or nothing if it has no letter or digit."""
    lowered = unicodedata.normalize("NFC", title.lower())
    kept = "".join(
        each if unicodedata.category(each)[0] in "LNM" or each in "._" else "-" for each in lowered
    )
    name = re.sub(r"-+", "-", kept).strip("-.")[:NAME_LIMIT].rstrip("-.")
    return name if any(map(str.isalnum, name)) else ""


def path_within(project: Path, typed: str) -> Path:
    """A path that is relative to the project, or absolute and inside it."""
    text = unquoted(typed)
    if len(text) > _PATH_LIMIT or "\0" in text:
        raise Problem("Give the path of a file in the project: /file README.md")
    path = _real(project / text)
    if text == "~" or text.startswith("~/") or not path.is_relative_to(project):
        raise Problem("That path leads outside this topic's project folder, so I will not send it.")
    return path


@dataclass(frozen=True)
class Folders:
    base: Path
    create: bool
    roots: tuple[Path, ...]
    user_home: Path
    repodesk_home: Path

    def for_project(self, name: str) -> Path:
        """The folder of a name from `project_name` or `folder_name`, made if that is allowed."""
        folder = _real(self.base / name)
        if folder.parent != _real(self.base):
            raise Problem(f"{name} leads out of the projects folder. Use /link for folders elsewhere.")
        self._refuse_secrets(folder)
        if not self.create and not folder.is_dir():
            raise Problem(f"{folder} does not exist, and AUTO_CREATE_PROJECT_DIRS is off.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Problem(f"{folder} could not be made: {error.strerror}.") from None
        return folder

    def for_link(self, typed: str) -> Path:
        """The folder for `/link PATH`. `~` is home, and a relative path starts at the projects folder."""
        text = unquoted(typed)
        if not text or len(text) > _PATH_LIMIT or "\0" in text:
            raise Problem("Give the path of a project folder: /link ~/code/my-project")
        from_home = text == "~" or text.startswith("~/")
        return self.checked(self.user_home / text[1:].lstrip("/") if from_home else self.base / text)

    def checked(self, path: Path) -> Path:
        self._check(folder := _real(path))
        if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            raise Problem(f"{folder} is not a folder.")
        return folder

    def allows(self, folder: Path) -> bool:
        try:
            self._check(_real(folder))
        except Problem:
            return False
        return True

    def _check(self, folder: Path) -> None:
        # Comes before any look at the folder, so that a refusal does not tell what exists elsewhere.
        if not any(folder.is_relative_to(_real(root)) for root in (*self.roots, self.base)):
            allowed = ", ".join(map(str, self.roots or (self.base,)))
            raise Problem(f"That folder is outside {allowed}. An operator can add to OPENCODE_LINK_ROOTS.")
        self._refuse_secrets(folder)

    def _refuse_secrets(self, folder: Path) -> None:
        if _overlap(folder, self.repodesk_home):
            raise Problem("That folder holds RepoDesk's own data. Choose a project folder.")
        keys = self.user_home / ".ssh"
        if _overlap(folder, keys) or ".ssh" in folder.parts or os.path.lexists(folder / ".ssh"):
            raise Problem("That folder holds SSH keys (.ssh). Choose a project folder.")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _overlap(folder: Path, secret: Path) -> bool:
    # Letter case is ignored, as it is by the usual file system on macOS.
    ours, theirs = (Path(str(path).casefold()) for path in (folder, _real(secret)))
    return theirs.is_relative_to(ours) or ours.is_relative_to(theirs)
