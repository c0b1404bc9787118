"""Finds declarations by where they live, so that adding one touches no list."""

import importlib
import importlib.util
import pkgutil
from collections.abc import Iterator
from types import ModuleType
from typing import Any


def modules_of(package: ModuleType, *, nested: bool = False) -> Iterator[ModuleType]:
    find = pkgutil.walk_packages if nested else pkgutil.iter_modules
    for module in find(package.__path__, f"{package.__name__}."):
        yield importlib.import_module(module.name)


def declarations(package: ModuleType, file: str, name: str) -> dict[str, Any]:
    """By subpackage, the value called `name` in its module called `file`, wherever there is one."""
    paths = {
        found.name: f"{package.__name__}.{found.name}.{file}"
        for found in pkgutil.iter_modules(package.__path__)
        if found.ispkg
    }
    modules = {
        key: importlib.import_module(path) for key, path in paths.items() if importlib.util.find_spec(path)
    }
    return {key: getattr(module, name) for key, module in modules.items() if hasattr(module, name)}
