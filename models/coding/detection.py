"""Set-up and check commands proposed from a repository's files.

Every proposal is one of the fixed strings below: the files choose among them and never write one.
"""

import json
import re
import tomllib
from collections.abc import Collection, Mapping

from models.frozen import Frozen

# The files whose text `propose_commands` looks at; of the rest it needs only the names.
TELLING_FILES = ("pyproject.toml", "package.json", "Makefile", "requirements.txt", "requirements-dev.txt")
_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_NODE_TOOLS = (
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
    ("package.json", "npm", "npm install --no-package-lock"),
)


class Commands(Frozen):
    setup: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()


_BY_ONE_FILE = {
    "go.mod": Commands(setup=("go mod download",), checks=("go vet ./...", "go test ./...")),
    "Cargo.toml": Commands(setup=("cargo fetch",), checks=("cargo test --offline",)),
    "Gemfile": Commands(
        setup=("bundle config set path ~/gems", "bundle install"), checks=("bundle exec rake test",)
    ),
}


def propose_commands(paths: Collection[str], texts: Mapping[str, str]) -> Commands:
    found = [_python(paths, texts), _node(paths, texts.get("package.json", ""))]
    found += [commands for name, commands in _BY_ONE_FILE.items() if name in paths]
    checks = [check for commands in found for check in commands.checks] or _make(texts.get("Makefile", ""))
    return Commands(setup=tuple(step for commands in found for step in commands.setup), checks=tuple(checks))


def _python(paths: Collection[str], texts: Mapping[str, str]) -> Commands:
    tests = [path for path in paths if _PYTHON_TEST.search(path)]
    project = texts.get("pyproject.toml", "")
    if "uv.lock" in paths:
        setup, prefix = ["uv sync --frozen --all-extras"], "uv run --no-sync "
    elif "poetry.lock" in paths:
        setup, prefix = ["poetry install"], "poetry run "
    elif wanted := _pip_arguments(paths, project):
        tools = ["pytest"] * bool(tests) + ["ruff"] * ("[tool.ruff" in project)
        setup = ["python3 -m venv ~/venv", " ".join(["~/venv/bin/pip install", *wanted, *tools])]
        prefix = "~/venv/bin/"
    else:
        folder = " -s tests" if any(path.startswith("tests/") for path in tests) else ""
        return Commands(checks=(f"python3 -m unittest discover{folder}",) if tests else ())
    checks = [f"{prefix}ruff check"] * ("[tool.ruff" in project) + [f"{prefix}python -m pytest"] * bool(tests)
    return Commands(setup=tuple(setup), checks=tuple(checks))


def _pip_arguments(paths: Collection[str], project: str) -> list[str]:
    wanted = [f"-r {name}" for name in ("requirements.txt", "requirements-dev.txt") if name in paths]
    try:
        declared = tomllib.loads(project)
        extras = list(declared.get("project", {}).get("optional-dependencies", ()))
    except (ValueError, AttributeError, TypeError, RecursionError):
        declared, extras = {}, []
    if "setup.py" in paths or "project" in declared or "build-system" in declared:
        chosen = [name for name in ("dev", "test", "tests") if name in extras]
        wanted.append(f"-e '.[{','.join(chosen)}]'" if chosen else "-e .")
    return wanted


def _node(paths: Collection[str], package: str) -> Commands:
    try:
        scripts = dict(json.loads(package).get("scripts", {}))
    except (ValueError, AttributeError, TypeError, RecursionError):
        return Commands()
    tool, install = next(
        ((tool, install) for name, tool, install in _NODE_TOOLS if name in paths), _NODE_TOOLS[-1][1:]
    )
    names = [name for name in ("lint", "typecheck", "test") if name in scripts]
    checks = tuple(f"{tool} run {name}" for name in names if "no test specified" not in str(scripts[name]))
    return Commands(setup=(install,), checks=checks)


def _make(makefile: str) -> list[str]:
    return [
        f"make {target}" for target in ("check", "test") if re.search(rf"(?m)^{target} *:(?!=)", makefile)
    ][:1]
