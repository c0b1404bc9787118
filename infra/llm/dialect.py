"""What a provider takes in a request: known from its host and model, or learnt when it refuses something."""

import re
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urlsplit

from pydantic import JsonValue

from infra.llm.errors import BadRequest
from models.providers.completions import ModelApi, Prompt
from models.providers.presets import Preset, preset_at

MAX_TOOLS = 128  # OpenAI's limit, which most compatible providers share
CACHE_MARKER: dict[str, JsonValue] = {"cache_control": {"type": "ephemeral"}}

_GEMINI = "generativelanguage.googleapis.com"
_OPTIONAL = ("store", "stream_options", "include", "prompt_cache_key", "cache_control", "adaptive")
_REFUSED_BY_HOST = {
    _GEMINI: frozenset({"store", "prompt_cache_key"}),
    "api.mistral.ai": frozenset({"store", "stream_options"}),
    "api.openai.com": frozenset({"max_tokens"}),
}


@dataclass(frozen=True)
class Dialect:
    host: str
    refused: frozenset[str]  # parameters, and the APIs "chat" and "responses"
    model: str = ""

    @classmethod
    def of(cls, base_url: str, model: str = "") -> Self:
        host = urlsplit(base_url).hostname or ""
        return cls(host, _REFUSED_BY_HOST.get(host, frozenset()), model.lower())

    @property
    def is_openai(self) -> bool:
        """OpenAI's own API, also at Azure."""
        return preset_at(f"//{self.host}") in (Preset.OPENAI, Preset.AZURE)

    @property
    def is_gpt(self) -> bool:
        return bool(re.match(r"gpt-\d|o\d", self.model))

    @property
    def is_claude(self) -> bool:
        return "claude" in self.model

    @property
    def is_deepseek(self) -> bool:
        return self.host == "api.deepseek.com" or self.model.startswith("deepseek-")

    @property
    def is_gemini(self) -> bool:
        return self.host == _GEMINI

    @property
    def takes_cache_key(self) -> bool:
        """Whether to send a cache key on Chat Completions. A strict server may refuse it unexplained."""
        return self.is_openai or self.host == "openrouter.ai" or self.is_gpt

    @property
    def output_limit(self) -> str:
        # The older name comes first: servers that lack the newer one often ignore it, and then
        # nothing would hold the output within the budget.
        return "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"

    def api(self, configured: ModelApi) -> ModelApi:
        return ModelApi.RESPONSES if configured is ModelApi.CHAT and "chat" in self.refused else configured

    def optional(self, **parameters: JsonValue) -> dict[str, JsonValue]:
        given = {name: value for name, value in parameters.items() if value is not None}
        return {name: value for name, value in given.items() if name not in self.refused}

    def thinking(self, level: str) -> dict[str, JsonValue]:
        if self.host == "openrouter.ai":
            return {"reasoning": {"effort": level}}
        if self.host == "api.deepseek.com":
            if level == "none":
                return {"thinking": {"type": "disabled"}}
            return {"thinking": {"type": "enabled"}, "reasoning_effort": level}
        return {"reasoning_effort": level}

    def cache_marks(self, prompt: Prompt) -> set[int]:
        """The turns up to which Claude should cache. It takes four marks.

        It looks only 20 blocks back from a mark, so the ends of earlier requests are marked again.
        """
        if prompt.cache_key is None or "cache_control" in self.refused:
            return set()
        roles = [turn.role for turn in prompt.turns]

        def last(role: str, before: int) -> int:
            return max((n for n in range(before) if roles[n] == role), default=-1)

        reply = last("assistant", len(roles))
        marks = {last("system", len(roles)), last("user", reply), reply - 1, len(roles) - 1}
        return {mark for mark in marks if mark >= 0}

    def without(self, *names: str) -> Self:
        return replace(self, refused=self.refused.union(names))

    def after(self, refusal: BadRequest) -> Self:
        named = [parameter for parameter in _OPTIONAL if refusal.names(parameter)]
        if refusal.names("max_tokens") and refusal.names("max_completion_tokens"):
            named.append("max_tokens")
        if refusal.names("output_config"):
            named.append("adaptive")
        if refusal.needs_responses_api:
            named.append("chat")
        return self.without(*named)
