"""Keeps released import paths and names working for other people's programs.

The product imports only the current names, which mypy enforces: it cannot see the old ones.
"""

import importlib
import pkgutil
import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from models.compat.renamed import RENAMED

_MODULES = {old: new for old, new in RENAMED.items() if ":" not in old}
# Modules that became packages, such as `models.coding`, with the file that took their contents.
_NOW_PACKAGES = {old: new for old, new in _MODULES.items() if new.startswith(f"{old}.")}
_NAMES = {
    (_MODULES.get(module, module), name): new
    for old, new in RENAMED.items()
    for module, _, name in [old.partition(":")]
    if name
}
_WITH_OLD_NAMES = {module for module, _ in _NAMES} | set(_NOW_PACKAGES)


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: ModuleType | None = None) -> ModuleSpec | None:
        if name in _WITH_OLD_NAMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _OldNamesLoader(name, spec.origin)
            return spec
        return ModuleSpec(name, _AliasLoader(name, "")) if name in _MODULES else None


class _AliasLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = importlib.import_module(_MODULES[self.name])


class _OldNamesLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = partial(_old_attribute, self.name)


def _old_attribute(module: str, name: str) -> object:
    if new := _NAMES.get((module, name)):
        return pkgutil.resolve_name(new)
    if module in _NOW_PACKAGES:
        contents = importlib.import_module(_NOW_PACKAGES[module])
        if name == "__all__":
            old = [each for owner, each in _NAMES if owner == contents.__name__]
            return [each for each in [*vars(contents), *old] if not each.startswith("_")]
        if not name.startswith("__") and hasattr(contents, name):
            return getattr(contents, name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
