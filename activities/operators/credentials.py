"""Issues and checks operator credentials. A revoked or expired one fails on its next request."""

from dataclasses import dataclass
from datetime import timedelta

from infra.db import operators
from infra.db.database import Tx
from models.operators.secrets import digest_of, new_secret
from models.operators.tables import CredentialKind, Operator, OperatorCredential
from models.rows import now

_PREFIXES = {CredentialKind.TOKEN: "rdt_", CredentialKind.SESSION: "rds_", CredentialKind.CLAIM: "rdc_"}
_USE_PRECISION = timedelta(minutes=1)


@dataclass(frozen=True)
class IssuedCredential:
    row: OperatorCredential
    secret: str  # it exists only here


async def issue(
    tx: Tx, operator: Operator, kind: CredentialKind, lasts: timedelta | None, label: str = ""
) -> IssuedCredential:
    secret = new_secret(_PREFIXES[kind])
    expires_at = now() + lasts if lasts else None
    row = OperatorCredential(
        operator_id=operator.id, kind=kind, digest=digest_of(secret), label=label, expires_at=expires_at
    )
    return IssuedCredential(await tx.insert(row), secret)


async def recognize(tx: Tx, kind: CredentialKind, secret: str) -> tuple[Operator, OperatorCredential] | None:
    found = await operators.holder(tx, kind, digest_of(secret.strip()))
    if found and (found[1].used_at is None or found[1].used_at < now() - _USE_PRECISION):
        await operators.note_use(tx, found[1].id)
    return found
