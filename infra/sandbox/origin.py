"""RepoDesk's own copy of a repository, which the sandbox may read and never write.

A patch becomes a commit here, in a bare repository's index: no file of it is ever written out or run.
"""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from infra.source.git import Cause, GitFailed, git
from models.coding.patch import Change
from models.failures import Problem, Refused, Uncertain
from models.source import Remote

_TRANSFER_SECONDS = 900
_LARGEST_BINARIES = 256 * 2**20
_LINK_MODES = (b"120000", b"160000")
_STRICT_PATHS = {"core.protectHFS": "true", "core.protectNTFS": "true"}


class PushCause(StrEnum):
    BRANCH_MOVED = "push_branch_moved"
    DECLINED = "push_declined"
    UNCONFIRMED = "push_unconfirmed"


@dataclass(frozen=True)
class Author:
    name: str
    email: str


class TreeFile(NamedTuple):
    path: str
    blob: str  # for a submodule, its commit
    size: int
    is_submodule: bool


class Origin:
    def __init__(self, path: Path) -> None:
        self.path = path

    async def fetch(self, remote: Remote, ref: str, depth: int | None = 50) -> str:
        """Fetches a full ref name or a commit id, and returns the commit."""
        if not (self.path / "config").exists():
            await git("init", "--quiet", "--bare", "--shared=0644", self.path)  # the sandbox's user reads it
        history = [f"--depth={depth}"] if depth else []
        await git(
            *("fetch", "--quiet", "--no-tags", "--no-auto-gc", *history, "--", "origin", ref),
            git_dir=self.path,
            remote=remote,
            timeout=_TRANSFER_SECONDS,
        )
        return (await git("rev-parse", "FETCH_HEAD^{commit}", git_dir=self.path)).text

    async def has(self, commit: str) -> bool:
        return (await git("cat-file", "-e", f"{commit}^{{commit}}", git_dir=self.path, check=False)).code == 0

    async def contains(self, tip: str, commit: str) -> bool:
        return (
            await git("merge-base", "--is-ancestor", commit, tip, git_dir=self.path, check=False)
        ).code == 0

    async def files(self, commit: str) -> list[TreeFile]:
        listing = await git("ls-tree", "-r", "-z", "--long", commit, git_dir=self.path)
        found = re.findall(r"\d+ (\w+) (\w+) +(\S+)\t([^\0]+)\0", listing.stdout.decode(errors="replace"))
        return [
            TreeFile(path, blob, int(size) if size.isdigit() else 0, kind == "commit")
            for kind, blob, size, path in found
        ]

    async def submodule_addresses(self, commit: str) -> dict[str, str]:
        """Each submodule's URL by its path, as .gitmodules writes them."""
        arguments = ("config", "-z", "--no-includes", "--blob", f"{commit}:.gitmodules", "--list")
        listed = await git(*arguments, git_dir=self.path, check=False)
        values = dict(entry.partition("\n")[::2] for entry in listed.text.split("\0"))
        names = [key.removesuffix(".path") for key in values if key.endswith(".path")]
        return {values[f"{name}.path"]: values.get(f"{name}.url", "") for name in names}

    def set_submodules(self, commits: Mapping[str, str]) -> None:
        """Records the fetched submodule commits, whose files every checkout then gets at their paths."""
        listing = self.path / "submodules"
        listing.write_text("".join(f"{commit} {path}\0" for path, commit in commits.items()))
        listing.chmod(0o644)

    async def show_branch(self, name: str, commit: str) -> None:
        """Makes the commit visible as `origin/NAME` in every checkout."""
        await git("update-ref", f"refs/remotes/origin/{name}", commit, git_dir=self.path)

    async def holds(self, tree: str, paths: Sequence[str], texts: Sequence[str]) -> bool:
        """Whether one of these files holds one of these texts."""
        if not (paths and texts):
            return False
        arguments = ("grep", "--quiet", "--fixed-strings", "-f", "-", tree, "--", *paths)
        return not (
            await git(*arguments, git_dir=self.path, stdin="\n".join(texts).encode(), check=False)
        ).code

    async def lacks_content(self, commit: str) -> bool:
        """Whether the commit has submodules or Git LFS files, which a fetch does not bring."""
        signs = ("-e", r"^\s*\[submodule ", "-e", r"^[^#]*\sfilter=lfs")
        found = await git(
            *("grep", "--quiet", *signs, commit, "--", ".gitmodules", ":(glob)**/.gitattributes"),
            git_dir=self.path,
            env={"GIT_LITERAL_PATHSPECS": "0"},
            check=False,
        )
        return found.code == 0

    async def tree_with(self, base: str, patch: bytes) -> str:
        """The tree of `base` with an untrusted patch applied."""
        if sum(map(int, re.findall(rb"(?m)^(?:literal|delta) (\d{1,20})$", patch))) > _LARGEST_BINARIES:
            raise Problem("The change holds more than 256 MiB of binary files, which cannot be published.")
        with tempfile.TemporaryDirectory(dir=self.path.parent) as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            await git("read-tree", base, git_dir=self.path, env=index)
            applied = await git(
                *("apply", "--cached", "--whitespace=nowarn"),
                git_dir=self.path,
                stdin=patch,
                env=index,
                config=_STRICT_PATHS,
                check=False,
            )
            if applied.code:
                raise Problem("Git refuses the change on a clean checkout, as it does a file inside .git.")
            return (await git("write-tree", git_dir=self.path, env=index)).text

    async def changes(self, base: str, tree: str) -> list[Change]:
        """What really differs, whatever the patch said of itself."""
        report = await git(
            "diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", base, tree, git_dir=self.path
        )
        entries = list(_entries(report.stdout))
        blobs = b"".join(blob + b"\n" for _, blob, _ in entries)
        sizes = await git("cat-file", "--batch-check=%(objectsize)", git_dir=self.path, stdin=blobs)
        return [
            _change(mode, counts, int(size) if size.isdigit() else 0)
            for (mode, _, counts), size in zip(entries, sizes.stdout.splitlines(), strict=True)
        ]

    async def commit(self, base: str, tree: str, message: str, author: Author, when: datetime) -> str:
        """The same arguments give the same commit id, so a repeated attempt pushes the same thing."""
        identity = {"NAME": author.name, "EMAIL": author.email, "DATE": f"@{int(when.timestamp())} +0000"}
        env = {
            f"GIT_{role}_{name}": value
            for role in ("AUTHOR", "COMMITTER")
            for name, value in identity.items()
        }
        made = await git("commit-tree", tree, "-p", base, git_dir=self.path, stdin=message.encode(), env=env)
        return made.text

    async def diff(self, base: str, tree: str, paths: Sequence[str], most: int) -> str:
        """The first `most` bytes of the change to these paths."""
        shown = await git("diff", base, tree, "--", *paths, git_dir=self.path, limit=most, check=False)
        return shown.text + "\n[Cut here.]" * shown.cut

    async def push(self, remote: Remote, commit: str, branch: str) -> None:
        """Pushes the commit, never by force. After `Uncertain`, only the remote can tell what happened."""
        target = f"{commit}:refs/heads/{branch}"
        try:
            done = await git(
                *("push", "--porcelain", "origin", target),
                git_dir=self.path,
                remote=remote,
                timeout=_TRANSFER_SECONDS,
                check=False,
            )
        except GitFailed:
            raise Uncertain(PushCause.UNCONFIRMED) from None
        if "[rejected]" in done.text:
            raise Refused(PushCause.BRANCH_MOVED)
        if done.code and ("[remote rejected]" in done.text or done.cause is Cause.NO_ACCESS):
            raise Refused(PushCause.DECLINED)
        if done.code:
            raise Uncertain(PushCause.UNCONFIRMED)


def _entries(report: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Parses git's output, which lists each file's header and name, then each file's counts."""
    fields = report.split(b"\0")[:-1]
    count = len(fields) // 3
    for header, counts in zip(fields[: 2 * count : 2], fields[2 * count :], strict=True):
        _, mode, _, blob, _ = header.split()
        yield mode, blob, counts


def _change(mode: bytes, counts: bytes, size: int) -> Change:
    added, removed, path = counts.decode(errors="replace").split("\t", 2)
    if added == "-":
        return Change(path=path, binary_bytes=size, link=mode in _LINK_MODES)
    return Change(path=path, added=int(added), removed=int(removed), link=mode in _LINK_MODES)
