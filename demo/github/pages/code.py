"""Files, folders, commits and diffs, read from git for a page."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from markupsafe import Markup, escape

from demo.github.diffs import FileChange, changed_files
from demo.github.repository import Repository
from demo.github.wire import not_found

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_HIGHLIGHTED_BYTES = 200_000  # highlighting a larger file would hold up the whole demo
_COMMITS = 50


@dataclass(frozen=True)
class Folder:
    names: list[str]  # those of folders come first, and end in a slash
    readme: str


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: list[str]
    author: str
    at: datetime
    subject: str
    body: str


class DiffLine(NamedTuple):
    kind: str  # "hunk", "added", "removed" or "context"
    number: int | None  # in the new file, or in the old one for a removed line
    text: str


def resolve(repo: Repository, ref: str) -> str:
    if sha := repo.git.resolve(ref):
        return sha
    raise not_found()


def split_place(repo: Repository, place: str) -> tuple[str, str]:
    """The ref and the path of `REF/PATH`. A branch's name can hold slashes too."""
    place = place.rstrip("/")
    branch = next((name for name in repo.branches if f"{place}/".startswith(f"{name}/")), None)
    ref = branch or place.partition("/")[0]
    resolve(repo, ref)
    return ref, place[len(ref) + 1 :]


def highlighted(path: str, content: bytes) -> list[Markup] | None:
    """Each line as HTML, or None for a binary file."""
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import find_lexer_class_for_filename

    if b"\0" in content[:8000]:
        return None
    # Pygments would take a lone carriage return for a line's end, which git does not.
    text = content.decode(errors="replace").replace("\r", "").removesuffix("\n")
    lexer = find_lexer_class_for_filename(path) if len(content) <= _HIGHLIGHTED_BYTES else None
    if lexer is None:
        return [escape(line) for line in text.split("\n")]
    html = highlight(text, lexer(stripnl=False), HtmlFormatter(nowrap=True))
    return [Markup(line) for line in html.removesuffix("\n").split("\n")]


def folder(repo: Repository, ref: str, path: str) -> Folder:
    try:
        entries = repo.git.run("ls-tree", "-z", "--end-of-options", f"{ref}:{path}").split("\0")[:-1]
    except subprocess.CalledProcessError:
        raise not_found() from None
    names = [entry.partition("\t")[2] + "/" * (entry.split()[1] == "tree") for entry in entries]
    readme = next((name for name in names if name.lower() == "readme.md"), None)
    content = readme and repo.git.read(ref, f"{path}/{readme}".lstrip("/"))
    names.sort(key=lambda name: not name.endswith("/"))
    return Folder(names, content.decode(errors="replace") if content else "")


def commits(repo: Repository, revisions: str, limit: int = _COMMITS) -> list[Commit]:
    log = repo.git.run("log", "-z", f"-{limit}", "--format=%H%n%P%n%an%n%ct%n%s%n%b", revisions)
    return [
        Commit(sha, parents.split(), author, datetime.fromtimestamp(int(seconds), UTC), subject, body)
        for sha, parents, author, seconds, subject, body in (e.split("\n", 5) for e in log.split("\0")[:-1])
    ]


def changes_of(repo: Repository, commit: Commit) -> list[FileChange]:
    return changed_files(repo.git, commit.parents[0] if commit.parents else _EMPTY_TREE, commit.sha)


def changes_between(repo: Repository, base: str, head: str) -> list[FileChange]:
    try:
        return changed_files(repo.git, repo.git.run("merge-base", base, head), head)
    except subprocess.CalledProcessError:
        raise not_found() from None


def diff_lines(patch: str) -> Iterator[DiffLine]:
    old = new = 0
    for line in patch.split("\n") if patch else ():
        if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(header[1]), int(header[2])
        if header or line.startswith("\\"):
            yield DiffLine("hunk", None, line)
            continue
        kind = {"+": "added", "-": "removed"}.get(line[:1], "context")
        yield DiffLine(kind, old if kind == "removed" else new, line)
        old, new = old + (kind != "added"), new + (kind != "removed")
