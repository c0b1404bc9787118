"""Adding and disabling accounts. Only the command line makes a link for an account that has a password."""

from datetime import timedelta
from uuid import UUID

from sqlmodel import select

from activities.access.audit import Author, audit
from activities.access.scopes import DeploymentScope
from activities.operators.credentials import issue
from infra.db import operators
from infra.db.database import Tx
from infra.db.paging import page
from models.failures import Conflict, Forbidden, NotFound
from models.operators.tables import CredentialKind, Operator
from models.operators.views import ClaimLink, NewOperator, OperatorChange, OperatorView
from models.resources import Page, Paging

LINK_LASTS = timedelta(hours=24)


async def claim_link(tx: Tx, operator: Operator, base_url: str) -> ClaimLink:
    issued = await issue(tx, operator, CredentialKind.CLAIM, LINK_LASTS)
    assert issued.row.expires_at
    url = f"{base_url}/admin/claim/{issued.secret}"
    return ClaimLink(operator=OperatorView.of(operator), url=url, expires_at=issued.row.expires_at)


async def add_account(tx: Tx, by: Author, new: NewOperator, base_url: str) -> ClaimLink:
    operator = await tx.insert_new(Operator(name=new.name))
    if operator is None:
        raise Conflict("An operator with that name exists already.")
    audit(tx, by, "operator.added", operator, name=operator.name)
    return await claim_link(tx, operator, base_url)


async def renew_link(tx: Tx, by: Author, operator: Operator, base_url: str) -> ClaimLink:
    """Earlier links stop working. The password works until this one is used."""
    if operator.disabled:
        raise Conflict("That account is disabled. Enable it first.")
    await operators.end_credentials(tx, operator.id, CredentialKind.CLAIM)
    audit(tx, by, "operator.link_made", operator, name=operator.name)
    return await claim_link(tx, operator, base_url)


async def set_disabled(tx: Tx, by: Author, operator: Operator, disabled: bool) -> None:
    if disabled:
        if operator.manages_deployment:
            raise Conflict("The operator who manages the deployment cannot be disabled.")
        await operators.end_credentials(tx, operator.id, *CredentialKind)
    operator.disabled = disabled
    audit(tx, by, "operator.disabled" if disabled else "operator.enabled", operator, name=operator.name)


async def list_operators(scope: DeploymentScope, paging: Paging) -> Page[OperatorView]:
    return (await page(scope.tx, select(Operator), paging)).map(OperatorView.of)


async def add_operator(scope: DeploymentScope, new: NewOperator) -> ClaimLink:
    return await add_account(scope.tx, scope.operator, new, scope.desk.settings.base_url)


async def change_operator(scope: DeploymentScope, operator_id: UUID, change: OperatorChange) -> OperatorView:
    operator = await _lock(scope, operator_id)
    operator.advance(change.version)
    await set_disabled(scope.tx, scope.operator, operator, change.disabled)
    return OperatorView.of(operator)


async def resend_link(scope: DeploymentScope, operator_id: UUID) -> ClaimLink:
    operator = await _lock(scope, operator_id)
    if operator.claimed:  # the link would open their workspaces to whoever made it
        raise Forbidden("That account has been claimed. Run `repodesk operator recover` on the server.")
    return await renew_link(scope.tx, scope.operator, operator, scope.desk.settings.base_url)


async def _lock(scope: DeploymentScope, operator_id: UUID) -> Operator:
    operator = await scope.tx.lock(Operator, operator_id)
    if operator is None:
        raise NotFound
    return operator
