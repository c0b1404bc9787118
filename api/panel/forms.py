"""Turns an input's schema into a form, and what was typed there back into JSON. The API does the checking."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from starlette.datastructures import FormData

from api.panel.errors import WRONG_FORM, reword
from api.panel.formatting import label, pick
from api.panel.rest import Record, Refusal
from api.panel.schema import Schema

_LONGEST_LINE = 500


class Kind(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    SECRET = "secret"
    CHECK = "check"
    SELECT = "select"
    CHECKS = "checks"
    PROSE = "prose"
    LINES = "lines"
    PAIRS = "pairs"
    JSON = "json"
    GROUP = "group"


_FORMATS = {Kind.LINES: "One on each line.", Kind.PAIRS: "NAME=value on each line.", Kind.JSON: "As JSON."}


@dataclass
class Control:
    name: str  # dotted, inside a group
    kind: Kind
    shape: Record
    required: bool
    options: Sequence[tuple[str, str]] = ()  # for a text, suggestions
    children: Sequence["Control"] = ()
    typed: Sequence[str] = ()
    error: str = ""
    note: str = ""  # in place of the API's description
    kept: str = ""  # a secret that was typed into a refused form, encrypted

    @property
    def text(self) -> str:
        return self.typed[0] if self.typed else ""

    @property
    def is_withheld(self) -> bool:
        """Whether it holds typed secrets, which are not sent back with a refused form."""
        return bool(self.shape.get("writeOnly") and self.text.strip())

    @property
    def hint(self) -> str:
        """The API's description, in a form's terms."""
        if self.kept:
            return "What you typed before is kept. Leave this empty to use it."
        if self.note:
            return self.note
        text = re.sub(r"\b(Null|Left out)\b", "Empty", self.shape.get("description", "")).replace("`", "")
        text = re.sub(r"\b[a-z]+(_[a-z]+)+\b", lambda name: f"“{label(name[0])}”", text)
        text = text and text.rstrip(".") + "."
        if self.kind is Kind.PAIRS and self.is_withheld:
            text = "Enter these again: secrets are not kept in a refused form."
        return " ".join(
            filter(None, [text.replace("Leave it out", "Leave it empty"), _FORMATS.get(self.kind)])
        )

    @property
    def key(self) -> str:
        return self.name.rpartition(".")[2]


def controls_of(schema: Schema, shape: Record, variant: str = "", prefix: str = "") -> list[Control]:
    controls = []
    for name, declared in shape.get("properties", {}).items():
        own = schema.resolve(declared, variant)
        item = schema.resolve(own.get("items", {}))
        control = Control(prefix + name, _kind(name, own, item), own, name in shape.get("required", ()))
        control.options = [
            (value, value.replace("_", " ")) for value in own.get("enum", item.get("enum", ()))
        ]
        control.children = controls_of(schema, own, variant, f"{control.name}.")
        if control.kind is Kind.CHECK and own.get("nullable") and "Null" in own.get("description", ""):
            control.kind, control.options = Kind.SELECT, [("true", "yes"), ("false", "no")]
        controls.append(control)
    return controls


def _kind(name: str, shape: Record, item: Record) -> Kind:
    match shape.get("type"):
        case _ if "enum" in shape:
            return Kind.SELECT
        case "boolean":
            return Kind.CHECK
        case "integer" | "number":
            return Kind.NUMBER
        case "string" if shape.get("format") == "password":
            return Kind.SECRET
        case "string" if "format" not in shape and shape.get("maxLength", 0) > _LONGEST_LINE:
            return Kind.PROSE
        case "string":
            return Kind.TEXT
        case "array" if name == "command":  # the API splits it as a shell would
            return Kind.TEXT
        case "array":
            return (
                Kind.CHECKS if "enum" in item else Kind.LINES if item.get("type") == "string" else Kind.JSON
            )
        case "object":
            return Kind.GROUP if "properties" in shape else Kind.PROSE if name == "files" else Kind.PAIRS
    return Kind.JSON


def flatten(controls: Sequence[Control]) -> Iterator[Control]:
    for control in controls:
        yield control
        yield from flatten(control.children)


def show(controls: Sequence[Control], present: Record, *, defaults: bool = True) -> None:
    """Fills the controls with the present values, or else their defaults.

    An optional group gets no defaults, so that leaving it alone leaves it out.
    """
    for control in controls:
        value = pick(present, control.name)
        value = control.shape.get("default") if value is None and defaults else value
        control.typed = _as_typed(control.kind, value)
        show(control.children, present, defaults=defaults and not control.shape.get("nullable"))


def _as_typed(kind: Kind, value: Any) -> list[str]:
    if value in (None, [], {}) or kind in (Kind.SECRET, Kind.GROUP) or (kind is Kind.CHECK and not value):
        return []
    match kind:
        case Kind.CHECKS:
            return list(value)
        case Kind.LINES:
            return ["\n".join(value)]
        case Kind.PAIRS:
            return ["\n".join(f"{name}={text}" for name, text in value.items())]
    return [value if isinstance(value, str) and kind is not Kind.JSON else json.dumps(value)]


def take(controls: Sequence[Control], form: FormData) -> dict[str, Any]:
    """Keeps what was typed in the controls, and returns it as the request's body."""
    for control in flatten(controls):
        control.typed = [str(text).replace("\r\n", "\n") for text in form.getlist(control.name)]
    return _body(controls)


def _body(controls: Sequence[Control]) -> dict[str, Any]:
    body = {}
    for control in controls:
        filled = any(each.text.strip() for each in flatten([control]))
        if filled or control.kind is Kind.CHECK:
            body[control.key] = _value(control)
        elif control.shape.get("nullable"):
            if control.kind is not Kind.SECRET:  # an empty one keeps what is stored
                body[control.key] = None
        elif control.kind in (Kind.GROUP, Kind.CHECKS, Kind.LINES, Kind.PAIRS):
            body[control.key] = _value(control)
    return body


def _value(control: Control) -> Any:
    lines = [line.strip() for line in control.text.splitlines() if line.strip()]
    match control.kind:
        case Kind.GROUP:
            return _body(control.children)
        case Kind.CHECK:
            return bool(control.text)
        case Kind.CHECKS:
            return list(control.typed)
        case Kind.LINES:
            return lines
        case Kind.PAIRS if all("=" in line for line in lines):
            return {name.strip(): text.strip() for name, text in (line.split("=", 1) for line in lines)}
        case Kind.PAIRS:
            raise _invalid(control, "Write NAME=value on each line")
        case Kind.JSON:
            try:
                return json.loads(control.text, parse_constant=str, parse_float=str)
            except (ValueError, RecursionError):
                raise _invalid(control, "This should be JSON") from None
        case Kind.PROSE if control.key == "files":
            return {"SKILL.md": control.text}
    return control.text if control.kind is Kind.SECRET else control.text.strip()


def _invalid(control: Control, text: str) -> Refusal:
    return Refusal(422, text, {control.name: text})


def blame(controls: Sequence[Control], errors: Mapping[str, str], variant: str = "") -> bool:
    """Puts each error beside the field that its path names last. Returns whether any found one."""
    by_key = {control.key: control for control in flatten(controls)}
    for path, text in errors.items():
        parts = path.split(".")
        if variant and any(part.endswith("Request") and part != variant for part in parts):
            continue  # it says why the input is not one of the other types
        if control := next((by_key[part] for part in reversed(parts) if part in by_key), None):
            control.error = _plainly(text, control)
    return any(control.error for control in by_key.values())


def _plainly(error: str, control: Control) -> str:
    text = reword(error)
    return f"{text} {control.hint}".strip() if text == WRONG_FORM else text
