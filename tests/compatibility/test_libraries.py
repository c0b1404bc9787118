"""The libraries that the product imports, and what it assumes of their internals."""

import ast
import importlib.metadata
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.compatibility.snapshot import PACKAGES, ROOT, sources

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED = {
    canonicalize_name(requirement.name): requirement
    for requirement in map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["codex"])
}


def imported():
    for _, tree in sources(*PACKAGES):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_every_library_that_is_imported_is_declared():
    provided_by = importlib.metadata.packages_distributions()
    libraries = set(imported()) - set(PACKAGES) - sys.stdlib_module_names

    undeclared = [
        name for name in libraries if not REQUIRED.keys() & map(canonicalize_name, provided_by[name])
    ]

    assert "jwt" in libraries and undeclared == []


@pytest.mark.parametrize("library", ["aiogram", "mistletoe", "pydantic", "python-dotenv", "sqlalchemy"])
def test_a_library_whose_internals_are_used_is_capped_at_the_minor_version_that_is_tested(library):
    major, minor, *_ = map(int, importlib.metadata.version(library).split("."))

    assert f"{major}.{minor + 1}" not in REQUIRED[library].specifier


def test_aiogram_builds_a_validator_only_on_first_use_and_pydantic_is_left_as_it_was():
    program = """
from pydantic import BaseModel
before = vars(BaseModel)["model_rebuild"]
import infra.telegram.library
from aiogram.types import Message
assert vars(BaseModel)["model_rebuild"] is before
assert not Message.__pydantic_complete__
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0
