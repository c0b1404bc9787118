"""Proposes a coding policy from a repository's files. It has no effect until a person approves it."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from models.coding import ecosystems
from models.coding.ecosystems import NODE_LOCK_FILES, Project, Recipe
from models.coding.hints import HINT_FILES, Hints, read_hints
from models.coding.manifests import only_installs
from models.coding.policy import LONGEST_LINE, MOST_COMMANDS, Rules
from models.coding.toolchains import Tool, in_path_order
from models.frozen import Frozen

# The manifests whose text is read, at the root and in each project's folder.
TELLING_FILES = ("pyproject.toml", "package.json", "Makefile", "requirements.txt", "requirements-dev.txt")
_ALSO_READ = ("go.mod", "Cargo.toml")
_MANIFESTS: dict[Callable[[Project], Recipe], tuple[str, ...]] = {
    ecosystems.python: ("pyproject.toml", "setup.py", "requirements.txt"),
    ecosystems.node: ("package.json",),
    ecosystems.go: ("go.mod",),
    ecosystems.rust: ("Cargo.toml",),
    ecosystems.java: ("pom.xml", "gradlew"),
    ecosystems.ruby: ("Gemfile",),
}
# A folder's name goes into commands, so only plain ones count, and only near the root.
_PROJECT_FOLDER = re.compile(r"\w[\w.-]{0,60}(/[\w@][\w.-]{0,60}){0,2}", re.ASCII)
_NO_PROJECT = re.compile(
    r"(^|/)((example|sample|demo|doc|test|fixture|template|bench|benchmark|playground)s?"
    r"|testdata|e2e|vendor|third_party|node_modules|__\w+__)(/|$)"
)
_MOST_PROJECTS = 8
_MOST_FILES = 120


class Commands(Frozen):
    setup: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()


def files_to_read(paths: Collection[str]) -> list[str]:
    """The files whose text `propose_rules` needs. Of the rest it needs only the names."""
    wanted = (
        path
        for path in paths
        if (HINT_FILES.fullmatch(path) or posixpath.basename(path) in (*TELLING_FILES, *_ALSO_READ))
        and (path.startswith(".github/") or _may_be_project(posixpath.dirname(path)))
    )
    return sorted(wanted, key=lambda path: (path.count("/"), path))[:_MOST_FILES]


def propose_commands(paths: Collection[str], texts: Mapping[str, str]) -> Commands:
    rules = propose_rules(paths, texts)
    return Commands(setup=rules.setup, checks=rules.checks)


def propose_rules(paths: Collection[str], texts: Mapping[str, str]) -> Rules:
    hints = read_hints(texts)
    found = [each for ecosystem in _MANIFESTS for each in _recipes(ecosystem, paths, texts, hints)]
    if not any(recipe.checks for _, recipe in found):
        found.append(("", ecosystems.make(Project("", paths, texts, hints))))
    folders = sorted({folder for folder, _ in found}, key=lambda folder: (folder.count("/"), folder))
    found = [(folder, recipe) for folder, recipe in found if folder in folders[:_MOST_PROJECTS]]
    setup = [_within(folder, command) for folder, recipe in found for command in recipe.setup]
    setup += [
        _within(folder, script if "\n" not in script else f"(set -e\n{script}\n)")
        for folder, script in hints.agent_setup
        if _may_be_project(folder) and not (setup and _is_plain_install(script))
    ]
    checks = [_within(folder, command) for folder, recipe in found for command in recipe.checks]
    versions = {name: version for _, recipe in reversed(found) for name, version in recipe.tools.items()}
    versions |= dict.fromkeys(hints.services if checks else (), "")
    versions = {name: hints.versions.get(name, version) for name, version in versions.items()}
    if needed := [recipe.tools["go"] for _, recipe in found if recipe.tools.get("go")]:
        # An older Go than go.mod names would download another, which the checks cannot do.
        versions["go"] = max(filter(None, [versions["go"], *needed]), key=_in_numbers)
    tools = (str(Tool(name, version)) for name, version in versions.items())
    return Rules(
        setup=_fitting(setup),
        checks=_fitting(checks),
        tools=tuple(map(str, in_path_order(tools))),
        environment=_fitting([f"{name}={value}" for name, value in hints.environment.items() if checks]),
        only_changed=any(folder for folder, _ in found),
    )


def _recipes(
    ecosystem: Callable[[Project], Recipe], paths: Collection[str], texts: Mapping[str, str], hints: Hints
) -> Iterator[tuple[str, Recipe]]:
    """The root's, and those of the nested projects that have something to check."""
    places = (path.rpartition("/") for path in paths)
    nested = {folder for folder, _, name in places if folder and name in _MANIFESTS[ecosystem]}
    folders = sorted(filter(_may_be_project, nested))[:_MOST_FILES]
    projects = [_project(folder, folders, paths, texts, hints) for folder in ("", *folders)]
    for project in projects:
        above = [other for other in projects if other is not project and _is_in(project.folder, other.folder)]
        is_member = any(_installs_for(ecosystem, parent, project) for parent in above)
        recipe = ecosystem(replace(project, in_workspace=is_member))
        if recipe.checks or (recipe.setup and not project.folder):
            yield project.folder, recipe


def _project(
    folder: str, others: Sequence[str], paths: Collection[str], texts: Mapping[str, str], hints: Hints
) -> Project:
    prefix = f"{folder}/" if folder else ""
    inner = tuple(f"{other}/" for other in others if other != folder and other.startswith(prefix))
    own = {
        path.removeprefix(prefix) for path in paths if path.startswith(prefix) and not path.startswith(inner)
    }
    return Project(folder, own, {name: texts[prefix + name] for name in own if prefix + name in texts}, hints)


def _installs_for(ecosystem: Callable[[Project], Recipe], parent: Project, child: Project) -> bool:
    """Whether the parent is a workspace whose set-up covers the child."""
    match ecosystem:
        case ecosystems.python:
            is_workspace = "[tool.uv.workspace" in parent.texts.get("pyproject.toml", "")
            return is_workspace and "uv.lock" in parent.paths and "uv.lock" not in child.paths
        case ecosystems.node:
            is_workspace = "pnpm-workspace.yaml" in parent.paths or "workspaces" in parent.table(
                "package.json"
            )
            return is_workspace and not any(name in child.paths for name in NODE_LOCK_FILES)
        case ecosystems.rust:
            return "workspace" in parent.table("Cargo.toml")
    return ecosystem is ecosystems.java and "pom.xml" in parent.paths


def _in_numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _may_be_project(folder: str) -> bool:
    return not folder or bool(_PROJECT_FOLDER.fullmatch(folder) and not _NO_PROJECT.search(folder))


def _is_in(folder: str, parent: str) -> bool:
    return not parent or folder.startswith(f"{parent}/")


def _is_plain_install(script: str) -> bool:
    """One that the proposed set-up already does. `pip install tox` adds something, and is kept."""
    return only_installs(script) and all(word[0] in "-." or "." in word for word in script.split()[2:])


def _within(folder: str, command: str) -> str:
    return f"cd {folder} && {command}" if folder else command


def _fitting(lines: Sequence[str]) -> tuple[str, ...]:
    fit = (line for line in dict.fromkeys(lines) if len(line) <= LONGEST_LINE and "\0" not in line)
    return tuple(fit)[:MOST_COMMANDS]
