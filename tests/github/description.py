"""GitHub's own descriptions of its APIs, from the npm packages that GitHub publishes."""

import fcntl
import json
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import platformdirs
from graphql import build_schema

_ANY = {"string": "1", "integer": 1, "number": 1, "boolean": False}


def _fetched(package, member):
    folder = platformdirs.user_cache_path("repodesk", ensure_exists=True)
    path = folder / f"{package.replace('/', '-').lstrip('@')}-{Path(member).name}"
    with (folder / "octokit.lock").open("w") as lock, tempfile.TemporaryDirectory(dir=folder) as scratch:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            subprocess.run(["npm", "pack", "--silent", package], cwd=scratch, check=True, capture_output=True)
            with tarfile.open(next(Path(scratch).glob("*.tgz")), "r|gz") as archive:
                found = next(each for each in archive if each.name == f"package/{member}")
                (whole := Path(scratch, "whole")).write_bytes(archive.extractfile(found).read())
            whole.rename(path)
    return path.read_text()


@cache
def rest():
    return json.loads(_fetched("@octokit/openapi@24.0.0", "generated/api.github.com.json"))


@cache
def graphql():
    return build_schema(_fetched("@octokit/graphql-schema@16.0.0", "schema.graphql"), assume_valid=True)


def resolved(shape):
    while "$ref" in shape:
        kind, name = shape["$ref"].split("/")[-2:]
        shape = rest()["components"][kind][name]
    if parts := shape.get("allOf"):
        parts = [resolved(part) for part in parts]
        fields = {name: field for part in parts for name, field in part.get("properties", {}).items()}
        return shape | {"type": "object", "properties": fields, "allOf": None}
    return shape


def sparse_example(shape, *, null_below, with_optional, choice, depth=0):
    """A value that the description allows: null wherever it may be, from a depth on."""
    shape = resolved(shape)
    if shape.get("nullable") and depth >= null_below:
        return None
    again = {"null_below": null_below, "with_optional": with_optional, "choice": choice, "depth": depth + 1}
    if options := shape.get("oneOf") or shape.get("anyOf"):
        return sparse_example(options[choice], **again | {"depth": depth})
    if "enum" in shape:
        return shape["enum"][0]
    if shape.get("type") == "array":
        return [sparse_example(shape["items"], **again)]
    if shape.get("type", "object") == "object":
        fields = shape.get("properties", {}).items()
        wanted = [
            (name, field) for name, field in fields if with_optional or name in shape.get("required", ())
        ]
        return {name: _field_example(name, field, again) for name, field in wanted}
    return "2026-01-01T00:00:00Z" if shape.get("format") == "date-time" else _ANY[shape["type"]]


def _field_example(name, field, again):
    value = sparse_example(field, **again)
    # These two are plain strings in the description, with their values only in its prose.
    return {"state": "open", "date": "2026-01-01T00:00:00Z"}.get(name, value) if value == "1" else value


def faults(value, shape, place=""):
    """Where a value has what the description does not allow. Leaving a field out is no fault."""
    shape = resolved(shape)
    if value is None:
        return [] if shape.get("nullable") or not shape.keys() & {"type", "oneOf"} else [f"{place} is null"]
    if options := shape.get("oneOf") or shape.get("anyOf"):
        return min((faults(value, option, place) for option in options), key=len)
    kinds = {
        "string": str,
        "integer": int,
        "number": int | float,
        "boolean": bool,
        "array": list,
        "object": dict,
    }
    if not isinstance(value, kinds.get(shape.get("type"), object)) or value not in shape.get("enum", [value]):
        return [f"{place} is {value!r}"]
    if isinstance(value, list):
        return [fault for item in value for fault in faults(item, shape["items"], f"{place}[]")]
    if not (isinstance(value, dict) and (fields := shape.get("properties"))):
        return []
    unknown = [f"{place}.{name} is unknown" for name in value if name not in fields]
    return unknown + [
        f for name in value.keys() & fields for f in faults(value[name], fields[name], f"{place}.{name}")
    ]
