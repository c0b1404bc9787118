"""Runs an operator's write at most once under its idempotency key. A repeat gets the first response."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from datetime import timedelta
from http import HTTPStatus

from infra.crypto import Vault
from infra.db import idempotency
from infra.db.database import Database
from models.failures import Conflict
from models.idempotency import IdempotencyKey, StoredResponse
from models.operators.secrets import digest_of
from models.rows import now

_LONGEST_REQUEST = timedelta(seconds=90)
_POLL_SECONDS = 0.1
# These can follow a write, or a call to an outside service. Any other 4xx has changed nothing.
_KEPT_REFUSALS = (HTTPStatus.CONFLICT, HTTPStatus.FAILED_DEPENDENCY)
_UNFINISHED = (
    "This was sent before, and that request is still running or was interrupted. "
    "Look at how things stand before you send it anew."
)


async def run_once(
    db: Database, secret: str, write: Callable[[], Awaitable[StoredResponse]]
) -> StoredResponse:
    """Runs `write`, or returns the stored response of an earlier request with the same key.

    `secret` is the key together with the caller's credential. It is never stored.
    """
    digest, vault = digest_of(secret).hex(), Vault(lambda: [secret])
    if earlier := await _reserve_or_wait(db, digest):
        return StoredResponse.model_validate_json(vault.open(base64.b64decode(earlier), digest))
    response = await write()
    async with db.transaction() as tx:
        if response.status // 100 == 4 and response.status not in _KEPT_REFUSALS:
            await idempotency.release(tx, digest)
        else:
            sealed = vault.seal(response.model_dump_json(), digest)
            await idempotency.keep_response(tx, digest, base64.b64encode(sealed).decode())
    return response


async def _reserve_or_wait(db: Database, digest: str) -> str | None:
    """None once the key is this request's own, or else the response of the request that has it."""
    while True:
        async with db.transaction() as tx:
            if await tx.insert_new(IdempotencyKey(digest=digest)):
                return None
            earlier = await idempotency.by_digest(tx, digest)
        if earlier and earlier.response:
            return earlier.response
        if earlier and earlier.created_at < now() - _LONGEST_REQUEST:
            raise Conflict(_UNFINISHED)
        await asyncio.sleep(_POLL_SECONDS)
