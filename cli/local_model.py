"""The model of `repodesk review`: from the settings alone, so with no ledger and no budget."""

import asyncio
from contextlib import suppress

from activities.coding.metering import check_model, window_for
from activities.providers.directory import endpoint_in
from activities.providers.retries import retry_with_fallback
from activities.providers.selection import context_window
from activities.providers.settings import ProviderSettings
from cli.terminal import note
from infra.codex.provider import ModelReply, forward, until_usable
from infra.codex.proxy import ModelRequest
from infra.llm.catalog import listed_facts
from infra.llm.client import ModelClient
from infra.llm.discovery import discover
from infra.settings import ModelSettings
from models.chat.runs import RunCause
from models.effects import Outcome, Released, Succeeded
from models.failures import CallFailed, NotSent, Problem, Refused
from models.frozen import Frozen
from models.providers.completions import BUSY_CAUSES, ModelCause
from models.providers.tables import Purpose
from models.rows import now

_PATIENCE_SECONDS = 600


class _Taken(Frozen):
    reply: ModelReply


class LocalModel:
    def __init__(
        self, client: ModelClient, model: str, settings: ModelSettings, own: ProviderSettings
    ) -> None:
        self._client, self._model, self._own = client, model, own
        self._endpoint, self._fallback = endpoint_in(settings), own.fallback_endpoint(settings)
        self._window: int | None = None
        self._noted: set[str] = set()
        self.fallback_models: set[str] = set()

    async def check(self) -> int | None:
        """The model's context window. Raises `Problem` if Codex cannot work with the model."""
        endpoint, model, stated = self._endpoint, self._model, self._own.openai_context_window
        with suppress(CallFailed, Problem, KeyError):  # a provider need not list its models
            stated = stated or (await discover(self._client.http, endpoint))[model].context_window
        stated = stated or listed_facts(endpoint.base_url, model, now().date()).context_window
        self._window = await context_window(self._client, endpoint, model, stated)
        await check_model(self._client, endpoint, model, self._window)
        return self._window

    async def call(self, request: ModelRequest) -> bytes:
        return await until_usable(request, lambda amended, _: self._send(amended))

    async def _send(self, request: ModelRequest) -> ModelReply:
        if self._window and self._window < window_for(request):
            raise Refused(ModelCause.CONTEXT_TOO_LONG)
        outcome = await retry_with_fallback(
            Purpose.REVIEW, _PATIENCE_SECONDS, lambda purpose: self._attempt(request, purpose), self._wait
        )
        if isinstance(outcome, Succeeded):
            return outcome.value.reply
        raise Refused(outcome.cause)

    async def _attempt(self, request: ModelRequest, purpose: Purpose) -> Outcome[_Taken]:
        client, own = self._client, self._own
        try:
            if not purpose.is_fallback:
                limit, thinking = own.openai_max_output_tokens, own.openai_thinking
                reply = await forward(client, self._endpoint, request, limit, thinking=thinking)
            elif self._fallback and own.fallback_model:
                reply = await forward(client, self._fallback, request, fallback_model=own.fallback_model)
                self.fallback_models.add(own.fallback_model)
            else:
                return Released(RunCause.NO_MODEL)
        except NotSent as failure:
            return Released(failure.cause, failure.retry_after)
        except Refused as refusal:
            if purpose.is_fallback or refusal.cause == ModelCause.QUOTA:
                return Released(refusal.cause)
            raise
        return Succeeded(_Taken(reply=reply))

    async def _wait(self, seconds: float, cause: str) -> None:
        if cause in BUSY_CAUSES:
            self._note_once("The model provider is busy. Waiting for it.")
        await asyncio.sleep(seconds)

    def _note_once(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            note(text)
