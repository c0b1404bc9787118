"""Anthropic's SDK as a transport. It is slow to import, so it is loaded at the first Messages call."""

import os
from collections.abc import Mapping

import httpx2
from anthropic import APIConnectionError, AsyncAnthropic, AsyncStream, Omit, RequestOptions

# The version that compatible servers implement too, and that the recorded replies were checked against.
_API_VERSION = "2023-06-01"
_Unread = AsyncStream[object]


class AnthropicSdk(AsyncAnthropic):
    def __init__(self, http_client: httpx2.AsyncClient, timeout: httpx2.Timeout) -> None:
        super().__init__(
            api_key="set for each request",
            base_url="https://set-for-each-request.invalid",
            max_retries=0,
            timeout=timeout,
            open_telemetry=False,
            http_client=http_client,
        )

    @property
    def default_headers(self) -> dict[str, str | Omit]:
        return {"User-Agent": "RepoDesk", "Accept-Encoding": "identity", "anthropic-version": _API_VERSION}

    async def send(
        self, url: str, key: str, body: bytes | None, headers: Mapping[str, str]
    ) -> httpx2.Response:
        """The response, not yet read. A network failure is raised as the HTTP client's own error."""
        own: dict[str, str | Omit] = {"X-Api-Key": key or Omit(), "Authorization": Omit()}
        # The SDK would carry these from this process's environment to every workspace's provider.
        ambient = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
        omitted = {line.partition(":")[0].strip(): Omit() for line in ambient if ":" in line}
        options = RequestOptions(
            headers={**omitted, **self.default_headers, **headers, **own, "Content-Type": "application/json"}
        )
        try:
            if body is None:
                stream = await self.get(url, cast_to=object, options=options, stream=True, stream_cls=_Unread)
            else:
                stream = await self.post(
                    url, cast_to=object, content=body, options=options, stream=True, stream_cls=_Unread
                )
        except APIConnectionError as error:
            raise error.__cause__ or error from None
        return stream.response
