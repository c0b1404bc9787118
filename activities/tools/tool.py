"""A model tool is one declaration: a function, its typed arguments, and a docstring for the model."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import IntSchema, WithDefaultSchema

from activities.desk import Desk
from models.chat.citations import Source
from models.chat.runs import Run
from models.failures import Problem
from models.frozen import Frozen
from models.providers.completions import ToolSpec

A = TypeVar("A", bound=Frozen)

_COLUMN_LIMIT = 2**31


@dataclass(frozen=True)
class ToolUse:
    desk: Desk
    run: Run
    key: str  # the same if this call is repeated after a crash


@dataclass(frozen=True)
class ToolOutput:
    text: str
    sources: tuple[Source, ...] = ()  # the lines shown, which the answer may then cite


@dataclass(frozen=True)
class Tool:
    """A `Problem` that it raises is shown to the model, which can then try something else."""

    spec: ToolSpec
    invoke: Callable[[ToolUse, str], Awaitable[ToolOutput]]

    @property
    def needs_repository(self) -> bool:
        required = self.spec.parameters.get("required")
        return isinstance(required, list) and "repo" in required


class _Terse(GenerateJsonSchema):
    """Leaves out what each prompt would pay for in vain: titles, nulls, empty defaults, a column's limit."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def default_schema(self, schema: WithDefaultSchema) -> JsonSchemaValue:
        shown = super().default_schema(schema)
        if not shown.get("default", True):
            del shown["default"]
        match shown.get("anyOf"):
            case [dict(kind), {"type": "null"}]:
                return kind | {key: value for key, value in shown.items() if key != "anyOf"}
        return shown

    def int_schema(self, schema: IntSchema) -> JsonSchemaValue:
        return {key: value for key, value in super().int_schema(schema).items() if value != _COLUMN_LIMIT}


@dataclass(frozen=True)
class Signature(Generic[A]):
    """What a function's name, docstring and second parameter tell a model."""

    spec: ToolSpec
    shape: type[A]

    @classmethod
    def of(cls, function: Callable[[Any, A], object]) -> "Signature[A]":
        shape: type[A] = list(inspect.signature(function, eval_str=True).parameters.values())[1].annotation
        parameters = shape.model_json_schema(schema_generator=_Terse)
        del parameters["title"]
        description = " ".join((function.__doc__ or "").split())
        return cls(ToolSpec(name=function.__name__, description=description, parameters=parameters), shape)

    def parse(self, arguments: str) -> A:
        try:
            return self.shape.model_validate_json(arguments.strip() or "{}")
        except ValidationError as invalid:
            faults = (f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in invalid.errors())
            raise Problem("; ".join(faults)) from None


def tool(function: Callable[[ToolUse, A], Awaitable[ToolOutput | str]]) -> Tool:
    signature = Signature.of(function)

    async def invoke(use: ToolUse, arguments: str) -> ToolOutput:
        output = await function(use, signature.parse(arguments))
        return ToolOutput(output) if isinstance(output, str) else output

    return Tool(signature.spec, invoke)
