"""A bare git repository that the stand-in owns, untouched by the user's git configuration."""

import os
import subprocess
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

Files = Mapping[str, str | bytes | None]

NO_COMMIT = "0" * 40
ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "GitHub",
    "GIT_AUTHOR_EMAIL": "noreply@example.com",
    "GIT_COMMITTER_NAME": "GitHub",
    "GIT_COMMITTER_EMAIL": "noreply@example.com",
}
SETTINGS = """
[core]
    quotePath = false
[http]
    receivepack = true
[receive]
    hideRefs = refs/pull
    autogc = false
[uploadpack]
    allowFilter = true
    allowAnySHA1InWant = true
"""


class GitStore:
    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self, branch: str) -> None:
        self.path.mkdir()
        self.run("init", "--bare", "--template=", f"--initial-branch={branch}", ".")
        self._configure()

    def borrow(self, source: Path) -> str:
        """Takes the branches of the repository around `source`, only reading it. Returns the current one."""
        found = subprocess.run(["git", "-C", source, "rev-parse", "--absolute-git-dir"], capture_output=True)
        if found.returncode:
            raise ValueError(f"{source} is not a git repository that this user can read.")
        clone = ["git", "clone", "--quiet", "--bare", "--shared", "--template="]
        subprocess.run(
            [*clone, os.fsdecode(found.stdout.strip()), self.path], check=True, capture_output=True
        )
        self._configure()
        if not (head := self.resolve("HEAD")):
            raise ValueError(f"{source} has no commits yet.")
        if not (branch := self.run("branch", "--show-current")):
            branch = "main"
            self.run("update-ref", "refs/heads/main", head)
            self.run("symbolic-ref", "HEAD", "refs/heads/main")
        return branch

    def run(self, *arguments: str, stdin: bytes = b"") -> str:
        return self.output(*arguments, stdin=stdin).decode(errors="replace").strip()

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return subprocess.run(
            ["git", *arguments], cwd=self.path, env=ENVIRONMENT, input=stdin, capture_output=True, check=True
        ).stdout

    def resolve(self, ref: str) -> str | None:
        try:
            return self.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        except subprocess.CalledProcessError:
            return None

    def branches(self) -> dict[str, str]:
        lines = self.run("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in lines.splitlines())

    def read(self, ref: str, path: str) -> bytes | None:
        try:
            return self.output("cat-file", "blob", "--end-of-options", f"{ref}:{path}")
        except subprocess.CalledProcessError:
            return None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return not self.run("rev-list", "-1", older, f"^{newer}")

    def commit(
        self, branch: str, parent: str | None, files: Files, message: str, author: str, at: datetime
    ) -> str:
        script = [f"commit refs/heads/{branch}\nmark :1\n".encode()]
        script += [f"committer {author} <{author}@example.com> {at.timestamp():.0f} +0000\n".encode()]
        script += [_data(message), f"from {parent}\n".encode() if parent else b""]
        for path, content in files.items():
            name = '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
            if content is None:
                script.append(f"D {name}\n".encode())
            else:
                mode = "100755" if content[:2] in ("#!", b"#!") else "100644"
                script += [f"M {mode} inline {name}\n".encode(), _data(content)]
        return self.run("fast-import", "--quiet", "--force", stdin=b"".join(script) + b"\nget-mark :1\n")

    def _configure(self) -> None:
        with (self.path / "config").open("a") as config:
            config.write(SETTINGS)


def _data(content: str | bytes) -> bytes:
    raw = content.encode() if isinstance(content, str) else content
    return b"data %d\n%s\n" % (len(raw), raw)
