"""`repodesk key`. A generated key is replaced here; one from the environment is replaced by the operator."""

from activities.keys.rotation import check_key, erase_unreadable, reseal_all
from cli.storage import borrow_database, require_database
from infra.crypto import open_vault
from infra.db.keys import sole_rotation
from infra.keyfile import KeyFile
from infra.settings import StorageSettings
from models.failures import Problem

_NEEDS_BOTH = (
    "REPODESK_SECRET_KEY comes from the environment, so the new key must too. Move its value to "
    "REPODESK_OLD_SECRET_KEY, set REPODESK_SECRET_KEY to a new one, restart every RepoDesk process, "
    "then run this again."
)


async def rotate() -> str:
    settings = StorageSettings.load()
    require_database(settings)
    vault, file = open_vault(settings), KeyFile(settings.repodesk_home)
    if settings.repodesk_secret_key and len(set(vault.key_ids)) == 1:
        raise Problem(_NEEDS_BOTH)
    async with borrow_database(settings) as db, sole_rotation(db):
        await check_key(db, vault)
        if settings.repodesk_secret_key:
            return f"Secrets re-encrypted: {await reseal_all(db, vault)}. Now remove REPODESK_OLD_SECRET_KEY."
        file.begin_rotation()
        resealed = await reseal_all(db, vault)
        file.end_rotation()
    return (
        f"Secrets re-encrypted: {resealed}. The new key is in {file.path}; back it up.\n"
        f"The old one is in {file.retired}. Delete that once no earlier backup needs it."
    )


async def reset() -> str:
    settings = StorageSettings.load()
    require_database(settings)
    async with borrow_database(settings) as db, sole_rotation(db):
        erased = await erase_unreadable(db, open_vault(settings))
    advice = " Enter provider keys, GitHub credentials and plugins again." if erased else ""
    return f"Unreadable secrets deleted: {erased}.{advice}"
