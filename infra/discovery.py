"""Finds declarations by where they live, so that adding one touches no list."""

import importlib
import pkgutil
from collections.abc import Iterator
from difflib import get_close_matches
from types import ModuleType
from typing import Any

from models.failures import Problem


def modules_of(package: ModuleType, *, nested: bool = False) -> Iterator[ModuleType]:
    find = pkgutil.walk_packages if nested else pkgutil.iter_modules
    for module in find(package.__path__, f"{package.__name__}."):
        yield importlib.import_module(module.name)


def declarations(package: ModuleType, file: str, name: str, *, required: bool = False) -> dict[str, Any]:
    """By subpackage, the value called `name` in its module called `file`.

    Raises `Problem` for one that is misspelt, or `required` and missing, since it would silently do nothing.
    """
    found = {}
    for subpackage in pkgutil.iter_modules(package.__path__):
        path = f"{package.__name__}.{subpackage.name}"
        if subpackage.ispkg and _has_file(importlib.import_module(path), file, required=required):
            module = importlib.import_module(f"{path}.{file}")
            if not hasattr(module, name):
                raise Problem(f"{module.__name__} should define {name}.")
            found[subpackage.name] = getattr(module, name)
    return found


def _has_file(package: ModuleType, file: str, *, required: bool) -> bool:
    files = [module.name for module in pkgutil.iter_modules(package.__path__)]
    if file in files:
        return True
    if misspelt := get_close_matches(file, files, 1, cutoff=0.85):
        raise Problem(
            f"{package.__name__} has a {misspelt[0]}.py, which is only read if it is named {file}.py."
        )
    if required:
        raise Problem(f"{package.__name__} should have a {file}.py.")
    return False
