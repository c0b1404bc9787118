"""Which files declare a project's dependencies, and how the commands that install them behave."""

import hashlib
import re
from collections.abc import Iterator, Sequence

LOCK_FILES = (
    *("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"),
    *("uv.lock", "poetry.lock", "go.mod", "go.sum", "Cargo.lock", "Gemfile.lock"),
)
_MANIFEST = re.compile(
    r"(^|/)(package\.json|pnpm-workspace\.yaml|\.npmrc|\.yarnrc\.yml|pyproject\.toml|setup\.(py|cfg)"
    r"|(requirements/)?[^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+\.txt"
    r"|go\.(mod|work)|Cargo\.toml|Gemfile|[^/]+\.gemspec|pom\.xml|(build|settings)\.gradle(\.kts)?"
    r"|libs\.versions\.toml|patches/[^/]+\.patch)$"
)
_FOLDER = re.compile(r"cd ([\w@][\w@./-]*) && ")
_INSTALL = re.compile(
    r"((npm|pnpm|yarn|bun|poetry|bundle|\S*pip) install|npm ci|uv sync|go mod download|cargo fetch"
    r"|python3 -m venv|bundle config)( [^;&|`$]*)?"
)
_UNFROZEN = (
    (r"\bnpm ci\b", "npm install"),
    (r"\b(pnpm install)(.*?) --frozen-lockfile", r"\1\2 --no-frozen-lockfile"),
    (r"\b((?:yarn|bun) install.*?) --frozen-lockfile", r"\1"),
    (r"\b(yarn install.*?) --immutable(?!\S)", r"\1 --no-immutable"),
    (r"\b((?:uv sync|cargo fetch).*?) --(?:frozen|locked)", r"\1"),
    (r"\bpoetry install\b", "poetry lock && poetry install"),
    (r"\bgo mod download\b", "go mod tidy"),
)


def is_dependency_file(path: str) -> bool:
    return _MANIFEST.search(path) is not None or path.rpartition("/")[2] in LOCK_FILES


def manifest_changes(patch: bytes) -> str:
    """A digest of the lines that a patch changes in manifests. Empty if it changes none."""
    changed: list[bytes] = []
    for header, body in _manifest_sections(patch):
        changed += [header, *(line for line in body.split(b"\n") if line.startswith((b"+", b"-")))]
    return hashlib.sha256(b"\n".join(changed)).hexdigest() if changed else ""


def changed_manifests(patch: bytes) -> list[str]:
    """Their paths. A patch has no renames, so each header is `a/PATH b/PATH`, which git may have quoted."""
    headers = (header for header, _ in _manifest_sections(patch))
    return [header[: len(header) // 2].strip(b'"')[2:].decode(errors="replace") for header in headers]


def _manifest_sections(patch: bytes) -> Iterator[tuple[bytes, bytes]]:
    for section in re.split(rb"(?m)^diff --git ", patch)[1:]:
        header, _, body = section.partition(b"\n")
        if _MANIFEST.search(header[-300:].rstrip(b'"').decode(errors="replace")):
            yield header, body


def folder_of(command: str) -> str:
    """The project that a command such as `cd web && npm test` belongs to. Empty for the root."""
    found = _FOLDER.match(command)
    return found[1].rstrip("/") if found else ""


def only_installs(command: str) -> bool:
    """Whether its result depends on the manifests and lock files, and not on the rest of the code."""
    return _INSTALL.fullmatch(_FOLDER.sub("", command, count=1)) is not None


def unfrozen(command: str) -> str:
    """The same set-up command, but allowed to bring the lock file up to date."""
    for pattern, replacement in _UNFROZEN:
        command = re.sub(pattern, replacement, command)
    return command


def unaffected_commands(checks: Sequence[str], changed: Sequence[str]) -> list[str]:
    """The checks of projects in which nothing changed. A change outside every project may affect them all."""
    projects = set(filter(None, map(folder_of, checks)))
    touched = [{project for project in projects if path.startswith(f"{project}/")} for path in changed]
    if not touched or not all(touched):
        return []
    untouched = projects.difference(*touched)
    return [check for check in checks if folder_of(check) in untouched]
