"""How one project of a repository is set up and checked, for each language."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from models.coding.hints import Hints

_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_TEST_GROUPS = ("dev", "test", "tests")
_NODE_MANAGERS = (
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
)
NODE_LOCK_FILES = tuple(name for name, _, _ in _NODE_MANAGERS)
_WORKSPACE_TESTS = {
    "pnpm": "pnpm --recursive --if-present run test",
    "npm": "npm run test --workspaces --if-present",
    "bun": "bun run --filter '*' test",
    "yarn": "npm run test --workspaces --if-present",  # Yarn 1's own fails where a member has no tests
    "berry": "yarn workspaces foreach --all run test",
}
_BUN_TEST = re.compile(r"[._](test|spec)\.[jt]sx?$")
_CHECK_SCRIPT = re.compile(r"(build|lint|check|types|typecheck|test)([:-](ci|unit|types?|check|lint))?")
# These need a browser, never end, or change the very files that are being checked.
_UNFIT_SCRIPT = re.compile(r"no test specified|playwright|cypress|--(watch|write|fix)(?![\w=-])")


@dataclass(frozen=True)
class Project:
    """Its paths and texts are relative to its folder."""

    folder: str
    paths: Collection[str]
    texts: Mapping[str, str]
    hints: Hints
    in_workspace: bool = False  # a project above it installs its dependencies

    def table(self, name: str) -> dict[str, Any]:
        """A JSON or TOML file's content. Empty if it is missing or broken."""
        parse: Callable[[str], Any] = json.loads if name.endswith(".json") else tomllib.loads
        try:
            return _table(parse(self.texts.get(name, "")))
        except (ValueError, RecursionError):
            return {}

    @property
    def usual_commands(self) -> list[str]:
        """What its CI and its AGENTS.md run."""
        return self.hints.commands_in(self.folder)


@dataclass(frozen=True)
class Recipe:
    setup: Sequence[str] = ()
    checks: Sequence[str] = ()
    tools: Mapping[str, str] = field(default_factory=dict)  # each with its version if no file names one


def python(project: Project) -> Recipe:
    paths, declared = project.paths, project.table("pyproject.toml")
    tests = [path for path in paths if _PYTHON_TEST.search(path)]
    uses_ruff = "[tool.ruff" in project.texts.get("pyproject.toml", "")
    tools = {"python": _python_version(declared)}
    groups = [name for name in _TEST_GROUPS if name in _table(declared, "dependency-groups")]
    if project.in_workspace:
        setup, prefix = [], "uv run --no-sync "
    elif "uv.lock" in paths:
        options = [f" --group {name}" for name in groups if name != "dev"]
        options += [" --all-packages"] * bool(_table(declared, "tool", "uv", "workspace"))
        setup, prefix = ["uv sync --frozen --all-extras" + "".join(options)], "uv run --no-sync "
        tools["uv"] = ""
    elif "poetry.lock" in paths:
        setup, prefix, tools["poetry"] = ["poetry install --all-extras"], "poetry run ", ""
    elif wanted := _pip_arguments(project, declared):
        venv = f"~/venvs/{project.folder}" if project.folder else "~/venv"
        prefix = f"{venv}/bin/"
        wanted += [f"--group {name}" for name in groups] + ["pytest"] * bool(tests) + ["ruff"] * uses_ruff
        upgrade = [f"{prefix}pip install --upgrade pip"] * bool(groups)  # --group needs pip 25.1
        setup = [f"python3 -m venv {venv}", *upgrade, " ".join([f"{prefix}pip install", *wanted])]
    else:
        folder = " -s tests" if any(path.startswith("tests/") for path in tests) else ""
        return Recipe(checks=[f"python3 -m unittest discover{folder}"] * bool(tests))
    if "alembic.ini" in paths and "postgresql" in project.hints.services:
        setup.append(f"{prefix}alembic upgrade head")
    checks = ["ruff check"] * uses_ruff + _python_tests(project, has_test_files=bool(tests))
    return Recipe(setup, [prefix + check for check in checks], tools)


def _python_tests(project: Project, *, has_test_files: bool) -> list[str]:
    said = [*project.texts.values(), *project.usual_commands]
    runs_pytest = any("pytest-django" in text or text.startswith("pytest") for text in said)
    if "manage.py" in project.paths and not runs_pytest:
        return ["python manage.py test --noinput"]
    if has_test_files:
        return ["python -m pytest"]
    return ["python -m unittest"] * ("tests.py" in project.paths)


def _python_version(declared: Mapping[str, Any]) -> str:
    """3.12, unless the project needs a later one or rules it out."""
    by_poetry = _table(declared, "tool", "poetry", "dependencies").get("python", "")
    wanted = str(_table(declared, "project").get("requires-python", by_poetry))
    lowest = re.search(r"(>=|~=|==|\^|~|^)\s*3\.(\d{1,2})(\.\d)?", wanted)
    below = re.search(r"<\s*3\.(\d{1,2})(?![\d.])", wanted)
    minor = min(12, int(below[1]) - 1) if below else 12
    if lowest:
        is_fixed = lowest[1] in ("==", "~", "") or (lowest[1] == "~=" and lowest[3])
        minor = int(lowest[2]) if is_fixed else max(minor, int(lowest[2]))
    return f"3.{minor}"


def _pip_arguments(project: Project, declared: Mapping[str, Any]) -> list[str]:
    installs = " ".join(command for command in project.usual_commands if "pip install" in command)
    named = re.findall(r"(?:-r|--requirement) +(?:\./)?([\w./-]+\.txt)", installs)
    files = dict.fromkeys(["requirements.txt", "requirements-dev.txt", *(n for n in named if "doc" not in n)])
    wanted = [f"-r {name}" for name in files if name in project.paths]
    if "setup.py" in project.paths or "project" in declared or "build-system" in declared:
        extras = [
            name for name in _TEST_GROUPS if name in _table(declared, "project", "optional-dependencies")
        ]
        wanted.append(f"-e '.[{','.join(extras)}]'" if extras else "-e .")
    return wanted


def node(project: Project) -> Recipe:
    if project.in_workspace or not (package := project.table("package.json")):
        return Recipe()
    manager, install = next(
        ((manager, install) for name, manager, install in _NODE_MANAGERS if name in project.paths),
        ("npm", "npm install --no-package-lock"),
    )
    pinned = re.match(rf"{manager}@(\d+\.\d+\.\d+)", str(package.get("packageManager")))
    program = manager + (f"@{pinned[1]}" if pinned else "")
    if manager == "pnpm" and not pinned:  # the newest may refuse the project's Node.js or its lock file
        program = f"pnpm@{project.hints.versions.get('pnpm', '10')}"
    is_berry = manager == "yarn" and (
        not pinned[1].startswith("1.") if pinned else ".yarnrc.yml" in project.paths
    )
    if is_berry:  # Yarn 2 and later
        program, install = program.replace("yarn", "@yarnpkg/cli-dist"), "yarn install --immutable"
    names = _check_scripts(project, _table(package, "scripts"))
    checks = [f"{manager} run {name}" for name in names]
    if not any(name.startswith("test") for name in names):
        if "pnpm-workspace.yaml" in project.paths if manager == "pnpm" else "workspaces" in package:
            checks.append(_WORKSPACE_TESTS["berry" if is_berry else manager])
        elif manager == "bun" and any(map(_BUN_TEST.search, project.paths)):
            checks.append("bun test")
    engine = re.match(r"\D*(\d{1,2})", str(_table(package, "engines").get("node")))
    setup = [f"npm install --global {program}"] * (manager != "npm") + [install]
    return Recipe(setup, checks, {"node": str(max(22, int(engine[1]) if engine else 0))})


def _check_scripts(project: Project, scripts: Mapping[str, Any]) -> list[str]:
    """The usual scripts, and those of the same kind that CI or AGENTS.md run. A build comes first."""
    run = (re.fullmatch(r"(?:npm|pnpm|yarn|bun)(?: run)? ([\w:-]+)", line) for line in project.usual_commands)
    learnt = [found[1] for found in run if found and _CHECK_SCRIPT.fullmatch(found[1])]
    has_own_tests = any(name in scripts for name in learnt if re.fullmatch("test.(ci|unit)", name))
    names = dict.fromkeys(["lint", "typecheck", *learnt, *["test"] * (not has_own_tests)])
    fit = [name for name in names if name in scripts and not _UNFIT_SCRIPT.search(str(scripts[name]))]
    return sorted(fit, key=lambda name: not name.startswith("build"))


def go(project: Project) -> Recipe:
    if "go.mod" not in project.paths:
        return Recipe()
    oldest = re.search(r"(?m)^go 1\.(\d{1,3})", project.texts.get("go.mod", ""))
    version = f"1.{oldest[1]}" if oldest and int(oldest[1]) >= 21 else ""  # before that, it bound nobody
    return Recipe(["go mod download"], ["go vet ./...", "go test ./..."], {"go": version})


def rust(project: Project) -> Recipe:
    if project.in_workspace or "Cargo.toml" not in project.paths:
        return Recipe()
    members = " --workspace" * ("workspace" in project.table("Cargo.toml"))
    return Recipe(["cargo fetch"], [f"cargo test --offline{members}"], {"rust": ""})


def java(project: Project) -> Recipe:
    """Maven and Gradle fetch their test runners only when tests run, so set-up runs them once."""
    if project.in_workspace:
        return Recipe()
    if "pom.xml" in project.paths:
        setup = ["mvn --batch-mode --quiet test -Dmaven.test.failure.ignore"]
        return Recipe(setup, ["mvn --batch-mode --offline test"], {"java": "21", "maven": ""})
    if "gradlew" in project.paths:
        setup = ["./gradlew --no-daemon testClasses && { ./gradlew --no-daemon test || true; }"]
        return Recipe(setup, ["./gradlew --no-daemon --offline test"], {"java": "21"})
    return Recipe()


def ruby(project: Project) -> Recipe:
    if "Gemfile" not in project.paths:
        return Recipe()
    runner = "rspec" if any(path.endswith("_spec.rb") for path in project.paths) else "rake test"
    return Recipe(["bundle config set path ~/gems", "bundle install"], [f"bundle exec {runner}"])


def make(project: Project) -> Recipe:
    """The targets that CI or AGENTS.md run, or else the usual one."""
    targets = set(re.findall(r"(?m)^(check|lint|test) *:(?!=)", project.texts.get("Makefile", "")))
    learnt = [name for name in ("lint", "check", "test") if f"make {name}" in project.usual_commands]
    chosen = [name for name in learnt if name in targets] or sorted(targets - {"lint"})[:1]
    return Recipe(checks=[f"make {name}" for name in chosen])


def _table(value: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
