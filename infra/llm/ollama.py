"""The context window that an Ollama server really gives a model. Past it, Ollama drops input silently."""

import asyncio
import json
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from infra.llm.http import ProviderHttp, read_at_most, site_address
from models.failures import CallFailed, NotSent, Refused
from models.providers.completions import Endpoint, ModelCause
from models.providers.presets import is_hosted

DEFAULT_WINDOW = 4096
_PROBE_SECONDS = 5
_MAX_BYTES = 2**20


class _Loaded(BaseModel):
    name: str
    context_length: int | None = None  # older servers do not say


class _Running(BaseModel):
    models: list[_Loaded]

    def window_of(self, model: str) -> int | None:
        names = (model.lower(), f"{model.lower()}:latest")
        windows = (
            each.context_length or DEFAULT_WINDOW for each in self.models if each.name.lower() in names
        )
        return next(windows, None)


class OllamaWindows:
    def __init__(self, http: ProviderHttp) -> None:
        self._http = http
        self._is_ollama: dict[str, bool] = {}

    async def window(self, endpoint: Endpoint, model: str) -> int | None:
        """None for any other server. Asked before each call, because a restart can change it.

        Only a loaded model has a window, so this loads it, as the call would. That costs no tokens.
        """
        url = endpoint.base_url
        if is_hosted(url) or self._is_ollama.get(url) is False:
            return None
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                running = await self._running(endpoint)
        except (CallFailed, TimeoutError, ValidationError) as failure:
            if self._is_ollama.get(url):
                raise NotSent(ModelCause.UNREACHABLE) from None
            if not isinstance(failure, NotSent):  # a server that is down has not said what it is
                self._is_ollama[url] = False
            return None
        self._is_ollama[url] = True
        return running.window_of(model) or await self._load(endpoint, model)

    async def _load(self, endpoint: Endpoint, model: str) -> int | None:
        url, body = site_address(endpoint.base_url, "api/generate"), json.dumps({"model": model}).encode()
        try:
            with suppress(Refused):  # such as an unknown model, which the call itself will name
                async with self._http.request(url, endpoint.api_key, body) as response:
                    await read_at_most(response, _MAX_BYTES)
            return (await self._running(endpoint)).window_of(model)
        except (CallFailed, ValidationError):
            raise NotSent(ModelCause.UNREACHABLE) from None

    async def _running(self, endpoint: Endpoint) -> _Running:
        url = site_address(endpoint.base_url, "api/ps")
        async with self._http.request(url, endpoint.api_key) as response:
            body = await read_at_most(response, _MAX_BYTES)
        return _Running.model_validate_json(body)
