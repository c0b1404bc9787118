"""Posts an alert to the operator's webhook."""

from http import HTTPStatus

import httpx2

from models.conditions import Alert, AlertReceipt
from models.failures import NotSent, Refused, Uncertain

_TIMEOUT_SECONDS = 10
_BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)


async def post(url: str, alert: Alert) -> AlertReceipt:
    try:
        async with (
            httpx2.AsyncClient(timeout=_TIMEOUT_SECONDS) as client,
            client.stream("POST", url, json=alert.model_dump(mode="json")) as response,
        ):
            status = response.status_code
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        raise NotSent("webhook_unreachable") from None
    except httpx2.TransportError:
        raise Uncertain("webhook_no_reply") from None
    if status in _BUSY:
        raise NotSent("webhook_busy")
    if response.is_server_error:
        raise Uncertain("webhook_server_error")
    if not response.is_success:
        raise Refused("webhook_refused")
    return AlertReceipt(status=status)
