"""The names that a release fixes: those that installations store, and those that programs import.

At a release, `uv run python -m tests.compatibility.snapshot` adds today's names to the two files.
"""

import ast
import enum
import re
from pathlib import Path

import typer

from activities.github.listener import discover_listeners
from api.app import create_app
from cli.main import build
from cli.service import CATALOG
from infra.db.schema import schema
from infra.environment import declared_settings
from models.github.events import GitHubEvent
from models.jobs import NUDGE_SIGNAL, JobKind

ROOT = Path(__file__).parents[2]
STORED_NAMES = Path(__file__).with_name("stored_names.txt")
PUBLIC_API = Path(__file__).with_name("public_api.txt")
PACKAGES = ("activities", "api", "cli", "demo", "infra", "models", "workflows")
_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef


def read(snapshot):
    return set(snapshot.read_text().splitlines()) if snapshot.exists() else set()


def sources(*packages):
    """Each module's name and syntax tree."""
    for package in packages:
        for file in sorted((ROOT / package).rglob("*.py")):
            if file.is_relative_to(ROOT / "demo/sample/project"):  # the sample repository's files are data
                continue
            parts = file.relative_to(ROOT).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__"), ast.parse(file.read_text())


def calls_of(function, *packages):
    for _, tree in sources(*packages):
        yield from (n for n in ast.walk(tree) if isinstance(n, ast.Call) and ast.unparse(n.func) == function)


def stored_names():
    names = {
        "job kind": JobKind,
        "signal": [NUDGE_SIGNAL],
        "activity": [call.keywords[0].value.value for call in calls_of("activity.defn", "activities")],
        "patch": _patches(),
        "listener": discover_listeners(None),
        "polled event": _subclass_names(GitHubEvent),
        "action": CATALOG.actions,
        "callback": CATALOG.callbacks,
        "tool": [tool.spec.name for feature in CATALOG.features for tool in feature.tools],
        "key": _key_formats(),
        "column value": _column_values(),
        "setting": declared_settings(),
        "chat command": [command.name for command in CATALOG.commands],
        "terminal command": _terminal_commands("repodesk", typer.main.get_command(build())),
        "openapi": _openapi(),
    }
    return {f"{kind}: {name}" for kind, each in names.items() for name in each}


def _patches():
    """Each id is written as `workflow.patched("id")`, or as the value of an argument called `patch`."""
    for _, tree in sources("workflows"):
        yield from re.findall(r"\bpatch(?:ed\(|=|: str \| None=)'([^']+)'", ast.unparse(tree))


def _subclass_names(base):
    for kind in base.__subclasses__():
        yield kind.__name__
        yield from _subclass_names(kind)


def _key_formats():
    """Ledger keys, outbox keys and buttons' data are all f-strings of words and colons, as `task:{}:{}`."""
    for _, tree in sources("activities", "models"):
        for text in (node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr)):
            shape = "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in text.values)
            if re.fullmatch(r"([a-z_-]+|\{\})(:([a-z_-]+|\{\}))+", shape) and re.search("[a-z]", shape):
                yield shape


def _column_values():
    for table in schema().tables.values():
        for column in table.columns:
            kind = getattr(column.type, "enum_class", None)
            if kind and issubclass(kind, enum.Enum):
                yield from (f"{table.name}.{column.name} {member.value}" for member in kind)


def _terminal_commands(path, command):
    yield path
    yield from (f"{path} {flag}" for option in command.params for flag in option.opts if flag[0] == "-")
    for name, child in getattr(command, "commands", {}).items():
        yield from _terminal_commands(f"{path} {name}", child)


def _openapi():
    document = create_app(None).openapi()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield f"{route} is {operation['operationId']}"
            yield from (f"{route} takes {each['name']}" for each in operation.get("parameters", []))
            yield from (f"{route} answers {status}" for status in operation["responses"] if status[0] == "2")
    for name, component in document["components"]["schemas"].items():
        yield name
        yield from (f"{name}.{field}" for field in component.get("properties", {}))
        yield from (f"{name} can be {value}" for value in component.get("enum", []))


def public_api():
    """Lines such as `module`, `module:NAME`, `module:Class.field` and `module:function(a, b=, *, c)`."""
    names = set()
    for module, tree in sources(*PACKAGES):
        if ".migrations." not in module and not module.startswith("models.compat"):
            names |= {module, *(f"{module}:{name}" for name in _definitions(tree.body))}
    return names


def _definitions(body):
    for node in body:
        for name in _names_bound_by(node):
            if name == "__init__" or not name.startswith("_"):
                yield f"{name}({_parameters(node.args)})" if isinstance(node, _FUNCTIONS) else name
                if isinstance(node, ast.ClassDef):
                    yield from (f"{name}.{member}" for member in _definitions(node.body))


def _names_bound_by(node):
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        return [node.name]
    targets = [node.target] if isinstance(node, ast.AnnAssign) else getattr(node, "targets", [])
    names = [each for target in targets for each in getattr(target, "elts", [target])]
    is_type_variable = isinstance(node, ast.Assign) and ast.unparse(node.value).startswith(
        ("TypeVar(", "ParamSpec(")
    )
    return [] if is_type_variable else [name.id for name in names if isinstance(name, ast.Name)]


def _parameters(arguments):
    positional = [*arguments.posonlyargs, *arguments.args]
    required = len(positional) - len(arguments.defaults)
    shown = [each.arg + "=" * (index >= required) for index, each in enumerate(positional)]
    named = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    keywords = [each.arg + "=" * (default is not None) for each, default in named]
    return ", ".join([*shown, *["*"] * bool(keywords), *keywords])


if __name__ == "__main__":
    for snapshot, names in ((STORED_NAMES, stored_names()), (PUBLIC_API, public_api())):
        snapshot.write_text("".join(f"{name}\n" for name in sorted(read(snapshot) | names)))
