import ast
import importlib
import inspect
from functools import reduce

import pytest

from activities.github.listener import discover_listeners
from cli.service import CATALOG, WORKFLOWS
from tests.compatibility import snapshot


def test_every_name_that_a_released_installation_stores_still_means_something():
    assert sorted(snapshot.read(snapshot.STORED_NAMES) - snapshot.stored_names()) == []


def test_no_stored_name_follows_from_the_name_of_a_method_or_a_folder():
    decorators = [
        ast.unparse(decorator)
        for _, tree in snapshot.sources("activities", "workflows")
        for node in ast.walk(tree)
        for decorator in getattr(node, "decorator_list", [])
    ]
    named = [
        each for each in decorators if each.startswith(("activity.defn", "workflow.defn", "workflow.sig"))
    ]

    assert len(named) > len(WORKFLOWS)
    assert [each for each in named if "(name=" not in each] == []
    assert all(listener.name for listener in discover_listeners(None).values())


def test_no_two_buttons_or_actions_share_a_stored_name():
    assert len(CATALOG.callbacks) == sum(len(feature.callbacks) for feature in CATALOG.features)
    assert len(CATALOG.actions) == sum(len(feature.actions) for feature in CATALOG.features)


def test_every_released_module_name_and_call_still_works():
    faults = {line: fault for line in sorted(snapshot.read(snapshot.PUBLIC_API)) if (fault := fault_of(line))}

    assert faults == {}


@pytest.mark.parametrize(
    "line",
    [
        "models.no_such_module",
        "models.rows:no_such_name",
        "models.rows:Row.no_such_field",
        "models.jobs:workflow_id(workflow)",
        "models.jobs:workflow_id(workflow, subject_id=)",
        "models.jobs:workflow_id(kind, subject_id)",
        "models.jobs:workflow_id(subject_id, workflow)",
    ],
)
def test_a_change_that_would_break_a_program_is_caught(line):
    assert fault_of(line)


def fault_of(line):
    module, _, definition = line.partition(":")
    path, is_function, parameters = definition.removesuffix(")").partition("(")
    try:
        owner = importlib.import_module(module)
        if path:
            *owners, name = path.split(".")
            member = _member(reduce(getattr, owners, owner), name)
            if is_function and inspect.isfunction(member):
                _check_calls(inspect.signature(member), parameters)
    except (ImportError, AttributeError, TypeError) as error:
        return repr(error)
    return None


def _member(owner, name):
    if not inspect.isclass(owner):
        return getattr(owner, name)
    if any(name in inspect.get_annotations(base) for base in owner.__mro__):
        return None  # a field
    member = inspect.getattr_static(owner, name)
    return getattr(member, "__func__", member)


def _check_calls(signature, released):
    """Calls it with the fewest arguments that the release took, and with all of them in their order."""
    positional, _, keywords = (
        [each for each in part.split(", ") if each] for part in released.partition("*")
    )
    signature.bind(
        *(each for each in positional if "=" not in each), **{k: k for k in keywords if "=" not in k}
    )
    names = [each.removesuffix("=") for each in positional]
    bound = signature.bind(*names, **{each.removesuffix("="): None for each in keywords})
    if list(bound.arguments)[: len(names)] != names:
        raise TypeError(f"its parameters are now {signature}")
