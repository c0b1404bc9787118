"""An operator lists and revokes their own tokens and sessions, and nobody else's."""

from datetime import timedelta
from uuid import UUID

from activities.access.audit import Author, audit
from activities.access.scopes import Caller
from activities.operators.credentials import issue
from infra.db import operators
from infra.db.database import Tx
from infra.db.paging import page
from models.failures import NotFound
from models.operators.tables import CredentialKind, Operator, OperatorCredential
from models.operators.views import CredentialSummary, IssuedToken, NewToken
from models.resources import Page, Paging


async def issue_token(tx: Tx, by: Author, operator: Operator, new: NewToken) -> IssuedToken:
    issued = await issue(
        tx, operator, CredentialKind.TOKEN, timedelta(days=new.days) if new.days else None, new.label
    )
    audit(tx, by, "token.created", issued.row, label=new.label, name=operator.name)
    return IssuedToken(**dict(CredentialSummary.of(issued.row)), token=issued.secret)


async def revoke(tx: Tx, by: Author, row: OperatorCredential) -> None:
    await tx.delete(row)
    audit(tx, by, f"{row.kind}.revoked", row)


async def create_token(caller: Caller, new: NewToken) -> IssuedToken:
    return await issue_token(caller.tx, caller.operator, caller.operator, new)


async def list_credentials(caller: Caller, kind: CredentialKind, paging: Paging) -> Page[CredentialSummary]:
    return (await page(caller.tx, operators.credentials_of(caller.operator.id, kind), paging)).map(
        CredentialSummary.of
    )


async def revoke_credential(caller: Caller, kind: CredentialKind, pass_id: UUID) -> None:
    row = await caller.tx.first(
        operators.credentials_of(caller.operator.id, kind).where(OperatorCredential.id == pass_id)
    )
    if row is None:
        raise NotFound
    await revoke(caller.tx, caller.operator, row)
