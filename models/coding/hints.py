"""What a repository's CI workflows, Compose file, AGENTS.md and version files say about running it."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

import yaml

from models.coding.policy import is_variable
from models.coding.toolchains import SERVICES, known_name

HINT_FILES = re.compile(
    r"\.github/workflows/(?!.*(release|publish|deploy|codeql))[^/]+\.ya?ml|(docker-)?compose\.ya?ml"
    r"|(.*/)?(AGENTS\.md|\.nvmrc|\.(node|python|java)-version|\.tool-versions|rust-toolchain(\.toml)?)"
)
_VERSION_FILES = {
    ".nvmrc": "node",
    ".node-version": "node",
    ".python-version": "python",
    ".java-version": "java",
    "rust-toolchain": "rust",
    "rust-toolchain.toml": "rust",
}
_WITH_MINOR = ("python", "go", "rust")
_NEEDS_A_RUNNER = re.compile(r"\$\{\{|\$\{?GITHUB_|\b(sudo|apt|apt-get|docker|brew)\b")
_MOST_ITEMS = 60  # YAML's aliases can make a small file hold any number


@dataclass
class Hints:
    versions: dict[str, str] = field(default_factory=dict)  # by tool
    services: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)  # of the CI jobs that have a service
    commands: list[tuple[str, str]] = field(default_factory=list)  # folder and command, in order
    agent_setup: list[tuple[str, str]] = field(default_factory=list)  # from copilot-setup-steps.yml

    def commands_in(self, folder: str) -> list[str]:
        return [command for where, command in self.commands if where == folder]

    def add_version(self, tool: str, text: str) -> None:
        """The first one found is kept, without its patch level: few of those are packaged."""
        digits = r"\d{1,2}\.\d{1,3}" if tool in _WITH_MINOR else r"\d{1,2}"
        if found := re.search(rf"(?<![\d.]){digits}(?!\d)", text):
            self.versions.setdefault(tool, found[0])


def read_hints(texts: Mapping[str, str]) -> Hints:
    hints = Hints()
    files = sorted(filter(HINT_FILES.fullmatch, texts), key=lambda path: (path.count("/"), path))
    for path in files:
        _read_version_file(hints, posixpath.basename(path), texts[path])
    for path in files:
        if path.startswith(".github/workflows/"):
            _read_workflow(hints, _parsed(texts[path]), for_agents="/copilot-setup-steps." in path)
    for path in files:
        if path.endswith("AGENTS.md"):
            written = re.findall(
                r"(?m)`([^`\n]{1,200})`|^\s*((?:npm|pnpm|yarn|bun|make) [^#\n]+)", texts[path]
            )
            hints.commands += [(posixpath.dirname(path), "".join(each).strip()) for each in written]
        elif "compose." in path and "/" not in path and not hints.services:
            _read_services(hints, _parsed(texts[path]).get("services"))
    return hints


def _read_version_file(hints: Hints, name: str, text: str) -> None:
    text = re.sub(r"#.*", "", text)
    if name in _VERSION_FILES:
        hints.add_version(_VERSION_FILES[name], text)
    elif name == ".tool-versions":
        for written, version in re.findall(r"(?m)^(\S+)[ \t]+(\S+)", text):
            if tool := known_name(written):
                hints.add_version(tool, version)


def _read_workflow(hints: Hints, workflow: Mapping[str, object], *, for_agents: bool) -> None:
    for job in map(_mapping, islice(_mapping(workflow.get("jobs")).values(), _MOST_ITEMS)):
        steps = [_mapping(step) for step in _items(job.get("steps"))]
        has_service = _read_services(hints, job.get("services"))
        for holder in (workflow, job, *steps) if has_service else ():
            _read_variables(hints, holder.get("env"))
        usual_folder = _text(job, "defaults", "run", "working-directory") or _text(
            workflow, "defaults", "run", "working-directory"
        )
        for step in steps:
            _read_tool_versions(hints, step, _mapping(_mapping(job.get("strategy")).get("matrix")))
            script = _text(step, "run")[:4000]
            folder = _joined("", _text(step, "working-directory") or usual_folder)
            hints.commands += _commands(folder, script)
            if has_service:
                _read_variables(hints, re.findall(r"(?m)^\s*export (\w+=\S+)\s*$", script))
            if for_agents and script.strip() and not _NEEDS_A_RUNNER.search(script):
                hints.agent_setup.append((folder, script.strip()))


def _read_tool_versions(hints: Hints, step: Mapping[str, object], matrix: Mapping[str, object]) -> None:
    for tool in ("node", "python", "go", "java"):
        version = _text(step, "with", f"{tool}-version")
        if found := re.search(r"matrix\.([\w-]+)", version):
            # A matrix runs from the oldest version that still works to one that may not be out yet.
            listed = [each for each in _items(matrix.get(found[1])) if isinstance(each, str)]
            listed = [each for each in listed if each[:1].isdigit()]
            version = listed[len(listed) // 2] if listed else ""
        hints.add_version(tool, version)
    if _text(step, "uses").startswith("pnpm/action-setup@"):
        hints.add_version("pnpm", _text(step, "with", "version"))


def _read_services(hints: Hints, services: object) -> bool:
    """Whether one of them is a service that the sandbox can run."""
    has_one = False
    for service in map(_mapping, islice(_mapping(services).values(), _MOST_ITEMS)):
        image, _, tag = _text(service, "image").rpartition("/")[2].partition(":")
        if (name := known_name(image)) and name in SERVICES:
            has_one = True
            hints.services += [name] * (name not in hints.services)
            hints.add_version(name, tag.partition("-")[0])
            _read_variables(hints, service.get("env") or service.get("environment"))
    return has_one


def _read_variables(hints: Hints, variables: object) -> None:
    """Only literal values: the rest need GitHub's secrets or Compose's files."""
    pairs = islice(_mapping(variables).items(), _MOST_ITEMS)
    for line in [*_items(variables), *(f"{name}={value}" for name, value in pairs if isinstance(value, str))]:
        if isinstance(line, str) and "$" not in line and is_variable(line):
            name, _, value = line.partition("=")
            hints.environment.setdefault(name, value.strip("\"'"))


def _commands(folder: str, script: str) -> Iterator[tuple[str, str]]:
    for command in filter(None, map(str.strip, re.split(r"\n|&&", script))):
        if command.startswith("cd "):
            folder = _joined(folder, command[3:].strip())
        else:
            yield folder, command


def _joined(folder: str, step: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, step))
    return "" if path == "." else path


def _parsed(text: str) -> Mapping[str, object]:
    try:
        return _mapping(yaml.load(text, yaml.BaseLoader))  # every value stays text, so 3.10 is not 3.1
    except (yaml.YAMLError, RecursionError):
        return {}


def _mapping(value: object) -> Mapping[str, object]:
    return value if isinstance(value, dict) else {}


def _items(value: object) -> list[object]:
    return value[:_MOST_ITEMS] if isinstance(value, list) else []


def _text(value: object, *keys: str) -> str:
    for key in keys:
        value = _mapping(value).get(key)
    return value if isinstance(value, str) else ""
