"""Which optional parameters a provider takes: known from its host, or learnt when it refuses one."""

from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urlsplit

from pydantic import JsonValue

from infra.llm.errors import BadRequest

_OPTIONAL = ("store", "stream_options", "include")
_REFUSED_BY_HOST = {
    "generativelanguage.googleapis.com": frozenset({"store"}),
    "api.mistral.ai": frozenset({"store", "stream_options"}),
    "api.openai.com": frozenset({"max_tokens"}),
}


@dataclass(frozen=True)
class Dialect:
    host: str
    refused: frozenset[str]

    @classmethod
    def of(cls, base_url: str) -> Self:
        host = urlsplit(base_url).hostname or ""
        return cls(host, _REFUSED_BY_HOST.get(host, frozenset()))

    @property
    def output_limit(self) -> str:
        # The older name comes first: servers that lack the newer one often ignore it, and then
        # nothing would hold the output within the budget.
        return "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"

    def optional(self, **parameters: JsonValue) -> dict[str, JsonValue]:
        return {name: value for name, value in parameters.items() if name not in self.refused}

    def thinking(self, level: str) -> dict[str, JsonValue]:
        if self.host == "openrouter.ai":
            return {"reasoning": {"effort": level}}
        if self.host == "api.deepseek.com":
            if level == "none":
                return {"thinking": {"type": "disabled"}}
            return {"thinking": {"type": "enabled"}, "reasoning_effort": level}
        return {"reasoning_effort": level}

    def after(self, refusal: BadRequest) -> Self:
        named = {parameter for parameter in _OPTIONAL if refusal.names(parameter)}
        if refusal.names("max_tokens") and refusal.names("max_completion_tokens"):
            named.add("max_tokens")
        return replace(self, refused=self.refused | named)
