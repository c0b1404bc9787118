"""The installation that `doctor` checks. Its database and key come first, since other checks need them."""

import contextlib
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import SecretStr
from sqlmodel import SQLModel, select

from activities.bot.tokens import stored_token
from cli.doctor.findings import Finding, failed, ok, skipped, warning
from cli.storage import has_database, reach_database
from infra.crypto import Vault, held_keys
from infra.db.database import Database
from infra.db.migrate import Schema, schema_of
from infra.keyfile import KeyFile
from infra.settings import Settings
from models.failures import Problem
from models.keys import KeyInUse

R = TypeVar("R", bound=SQLModel)


@dataclass
class Installation:
    settings: Settings
    db: Database | None = None  # None unless it has this release's schema
    vault: Vault = field(default_factory=lambda: Vault(list))
    can_read_secrets: bool = False
    is_unread: bool = False  # its database may hold rows, and could not be read

    @property
    def hides_secrets(self) -> bool:
        """Whether finding no stored token, provider or App proves nothing."""
        return self.is_unread or not self.can_read_secrets

    def unchecked(self, check: str, what: str) -> Finding:
        return skipped(
            check, f"{what} cannot be checked without the {'database' if self.is_unread else 'key'}."
        )

    async def rows(self, table: type[R]) -> list[R]:
        if self.db is None:
            return []
        async with self.db.transaction() as tx:
            return await tx.all(select(table))

    async def sealed_rows(self, table: type[R]) -> list[R]:
        return await self.rows(table) if self.can_read_secrets else []

    def secret(self, sealed: bytes | None, place: str) -> SecretStr:
        return SecretStr(self.vault.open(sealed, place) if sealed else "")

    async def bot_token(self) -> str | None:
        if token := self.settings.telegram_bot_token:
            return token.get_secret_value()
        return await stored_token(self.db, self.vault) if self.db and self.can_read_secrets else None


async def open_installation(
    stack: contextlib.AsyncExitStack, settings: Settings, findings: list[Finding]
) -> Installation:
    patient = Installation(settings)
    if not has_database(settings):
        findings.append(skipped("postgresql", "`repodesk serve` creates it on its first start."))
    else:
        try:
            db = await stack.enter_async_context(reach_database(settings))
        except Problem as problem:
            patient.is_unread = True
            fix = "Start PostgreSQL, or correct DATABASE_URL." if settings.database_url else "Put that right."
            findings.append(failed("postgresql", str(problem), fix))
        else:
            findings += [ok("postgresql", "It answers."), await _migrations(patient, db)]
    try:
        findings.append(await _key(patient))
    except Problem as problem:
        findings.append(failed("key", str(problem), "See “The key is lost” in docs/running/runbook.md."))
    return patient


async def _migrations(patient: Installation, db: Database) -> Finding:
    fix = "Run `repodesk serve` or `repodesk migrate`."
    try:
        found = await schema_of(db)
    except Problem as problem:
        patient.is_unread = True
        return failed("migrations", str(problem), "Install that release, or restore an earlier backup.")
    if found is Schema.ABSENT:
        return warning("migrations", "The database is empty.", fix)
    if found is Schema.OLDER:
        patient.is_unread = True
        return failed("migrations", "The database is from an earlier release.", fix)
    patient.db = db
    return ok("migrations", "Up to date.")


async def _key(patient: Installation) -> Finding:
    held, path = held_keys(patient.settings), KeyFile(patient.settings.repodesk_home).path
    patient.vault = Vault(lambda: held)
    in_use = {key.key_id for key in await patient.rows(KeyInUse)}
    if in_use - set(patient.vault.key_ids):
        fix = f"Put back {path} or REPODESK_SECRET_KEY. If it is lost for good, run `repodesk key reset`."
        return failed("key", "Stored secrets were encrypted with a key that is not here.", fix)
    patient.can_read_secrets = True
    if held and not patient.settings.repodesk_secret_key and path.stat().st_mode & 0o077:
        return failed("key", "Other users can read the key.", f"Run `chmod 600 {path}`.")
    if patient.is_unread:
        return patient.unchecked("key", "It")
    if not held:
        return skipped("key", "`repodesk serve` creates it on its first start.")
    if in_use - {patient.vault.key_ids[0]}:
        return warning("key", "Some secrets are still under the old key.", "Run `repodesk key rotate`.")
    return ok("key", "It opens the stored secrets.")
