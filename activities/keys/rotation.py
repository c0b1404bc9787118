"""Key rotation: re-encrypts every stored secret with the newest key. Each stays readable throughout."""

import asyncio

from activities.access.audit import SystemActor, audit
from infra.crypto import Vault, WrongKey
from infra.db import keys
from infra.db.database import Database
from models.keys import KeyInUse


async def check_key(db: Database, vault: Vault) -> list[bytes]:
    """Raises `WrongKey` unless the vault can open all that is stored. Returns the older keys still in use."""
    newest, *_ = held = vault.key_ids
    async with db.transaction() as tx:
        in_use = await keys.lock_in_use(tx)
        if not set(in_use) <= set(held):
            raise WrongKey
        await tx.insert_new(KeyInUse(key_id=newest))
    return [key_id for key_id in in_use if key_id != newest]


async def reseal_all(db: Database, vault: Vault) -> int:
    """Re-encrypts every secret with the newest key, and returns how many.

    Commits batch by batch, so that running it again carries on where it stopped.
    """
    await check_key(db, vault)
    await _outlast_open_transactions(db)
    old_keys, resealed = set(vault.key_ids[1:]) - {vault.key_ids[0]}, 0
    for key_id in old_keys:
        for column in keys.binary_columns():
            while True:
                async with db.transaction() as tx:
                    if not (count := await keys.reseal_some(tx, column, key_id, vault.reseal)):
                        break
                resealed += count
    async with db.transaction() as tx:
        for key_id in old_keys:
            await keys.retire(tx, key_id)
        audit(tx, SystemActor.COMMAND_LINE, "key.rotated", secrets=resealed)
    return resealed


async def erase_unreadable(db: Database, vault: Vault) -> int:
    """Deletes the secrets whose key is lost, and returns how many. Readable ones are kept."""
    erased = 0
    async with db.transaction() as tx:
        for key_id in set(await keys.lock_in_use(tx)) - set(vault.key_ids):
            erased += sum([await keys.erase(tx, column, key_id) for column in keys.binary_columns()])
            await keys.retire(tx, key_id)
        audit(tx, SystemActor.COMMAND_LINE, "key.reset", secrets=erased)
    return erased


async def _outlast_open_transactions(db: Database) -> None:
    """Waits until the transactions that are open now have ended.

    One of them may be about to commit a value that it sealed before the new key appeared.
    """
    async with db.transaction() as tx:
        start = await keys.clock(tx)
    while True:
        async with db.transaction() as tx:
            if not await keys.has_transactions_from_before(tx, start):
                return
        await asyncio.sleep(0.1)
