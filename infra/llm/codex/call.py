"""One of Codex's calls, parsed. Fields that are not named here are kept as they came."""

import json
from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel, ConfigDict, JsonValue

from models.chat.context_window import shortened, tokens_of
from models.failures import Refused
from models.providers.completions import ModelCause, Turn, with_note

_NO_IMAGE = "[An image was here. This model cannot see images.]"


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow")

    def as_sent(self) -> dict[str, JsonValue]:
        return self.model_dump(exclude_unset=True)


class Tool(_Open):
    type: str
    name: str = ""
    description: str | None = None
    parameters: dict[str, JsonValue] | None = None
    format: dict[str, JsonValue] | None = None  # the grammar of a custom tool's input
    tools: list["Tool"] = []  # of a namespace


class Part(_Open):
    type: str = ""
    text: str | None = None
    refusal: str | None = None
    image_url: str | None = None


class Item(_Open):
    type: str = "message"
    role: str | None = None
    content: str | list[Part] | None = None
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    arguments: str | None = None
    input: str | None = None  # of a custom tool
    output: str | list[Part] | None = None
    encrypted_content: str | None = None
    tools: list[Tool] = []

    @property
    def is_result(self) -> bool:
        return self.type.endswith("_call_output")

    @property
    def is_instruction(self) -> bool:
        return self.type == "message" and self.role in ("system", "developer")

    @property
    def parts(self) -> list[Part]:
        body = self.output if self.is_result else self.content
        return [Part(text=body)] if isinstance(body, str) else body or []

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (part.text or part.refusal for part in self.parts)))

    @property
    def image_urls(self) -> list[str]:
        return [part.image_url for part in self.parts if part.image_url]

    def replace_text(self, text: str) -> None:
        if self.is_result:
            self.output = text
        else:
            self.content = [Part(type="output_text" if self.role == "assistant" else "input_text", text=text)]


class CodexCall(_Open):
    model: str
    input: str | list[Item] = ""
    instructions: str | None = None
    tools: list[Tool] = []
    reasoning: dict[str, JsonValue] | None = None
    text: dict[str, JsonValue] | None = None
    prompt_cache_key: str | None = None

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            return cls.model_validate(json.loads(body))
        except ValueError:
            raise Refused(ModelCause.BAD_REQUEST) from None

    @property
    def items(self) -> list[Item]:
        return [Item(role="user", content=self.input)] if isinstance(self.input, str) else self.input

    def offered(self) -> Iterator[tuple[str | None, Tool]]:
        """Each tool, with its namespace."""
        for tool in (*self.tools, *(tool for item in self.items for tool in item.tools)):
            if tool.type == "namespace":
                yield from ((tool.name, inner) for inner in tool.tools)
            else:
                yield None, tool

    def gather_instructions(self) -> None:
        """Makes one system prompt of the leading ones. Many chat templates take no second."""
        count = next((n for n, item in enumerate(self.items) if not item.is_instruction), len(self.items))
        if count:
            texts = [self.instructions, *(item.text for item in self.items[:count])]
            self.instructions, self.input = "\n\n".join(filter(None, texts)), self.items[count:]

    def describe_schema(self) -> None:
        """Asks for the output schema in words. Some servers enforce one so that no tool can be called."""
        output_format = self.text.pop("format", None) if self.text else None
        if isinstance(output_format, dict) and (schema := output_format.get("schema")):
            wish = f"Your final message must be one JSON object that fits this schema:\n{json.dumps(schema)}"
            self.instructions = "\n\n".join(filter(None, [self.instructions, wish]))

    def add_note(self, note: str) -> None:
        self.input = items = self.items
        if items and (items[-1].is_result or items[-1].type == "message"):
            [noted] = with_note((Turn(role="user", text=items[-1].text),), note)
            items[-1].replace_text(noted.text)

    def cut_results(self, tokens: int) -> None:
        """Takes about this many tokens out of what tools returned, the oldest first."""
        results = [item for item in self.items if item.is_result]
        turns = [Turn(role="tool", text=item.text) for item in results]
        for item, turn in zip(results, shortened(turns, tokens_of(turns) - tokens), strict=True):
            if turn.text != item.text:
                item.replace_text(turn.text)

    def remove_images(self) -> None:
        for item in self.items:
            if item.image_urls:
                item.replace_text(f"{item.text}\n{_NO_IMAGE}".strip())
