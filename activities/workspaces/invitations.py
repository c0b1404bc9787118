"""Invitations. One works once, for a while, and only as long as its maker could still make it."""

import re
from uuid import UUID

from activities.access.audit import audit
from activities.access.scopes import Scope
from activities.desk import Desk
from activities.intake.routing import Router
from infra.db import invitations, operators, workspaces
from infra.db.database import Tx
from models.access import Actor, Role
from models.operators.secrets import digest_of, new_secret
from models.operators.tables import Operator
from models.resources import Page, Paging
from models.rows import now
from models.workspaces.invitations import Invitation, InvitationKind
from models.workspaces.tables import Workspace
from models.workspaces.views import InvitationView, IssuedInvitation, NewInvitation

_PREFIX = "rdi_"
_TOKEN = re.compile(rf"{_PREFIX}[0-9a-f]*")


def token_in(text: str) -> str | None:
    """The invitation token in a text, which may have quotes or the whole link around it."""
    found = _TOKEN.search(text.lower())
    return found[0] if found else None


async def invite(
    desk: Desk, tx: Tx, by: Operator | Actor, workspace_id: UUID, new: NewInvitation
) -> IssuedInvitation:
    bot = (await desk.shared(Router).ready()).bot.username
    token = new_secret(_PREFIX)
    invitation = Invitation(
        workspace_id=workspace_id,
        kind=new.kind,
        role={InvitationKind.OWNER: Role.OWNER, InvitationKind.MEMBER: new.role}.get(new.kind, Role.MEMBER),
        digest=digest_of(token),
        expires_at=now() + new.kind.lifetime,
        operator_id=by.id if isinstance(by, Operator) else None,
        user_id=by.user_id if isinstance(by, Actor) else None,
    )
    await tx.insert(invitation)
    audit(tx, by, "invitation.created", invitation, workspace_id, kind=invitation.kind, role=invitation.role)
    parameter, command = (
        ("startgroup", f"/link@{bot}") if new.kind is InvitationKind.GROUP else ("start", "/start")
    )
    return IssuedInvitation(
        **dict(InvitationView.of(invitation)),
        token=token,
        url=f"https://t.me/{bot}?{parameter}={token}",
        command=f"{command} {token}",
    )


async def find_invitation(tx: Tx, text: str) -> tuple[Invitation, Workspace] | None:
    """A valid invitation and its workspace, both locked so that only one person can use it."""
    token = token_in(text)
    invitation = await invitations.lock_unexpired(tx, digest_of(token)) if token else None
    workspace = await tx.lock(Workspace, invitation.workspace_id) if invitation else None
    if invitation and workspace and await _maker_may_still(tx, invitation):
        return invitation, workspace
    return None


async def _maker_may_still(tx: Tx, invitation: Invitation) -> bool:
    if invitation.operator_id:
        operator = await tx.get_one(Operator, invitation.operator_id)
        return not operator.disabled and bool(
            await operators.granted(tx, operator.id, invitation.workspace_id)
        )
    maker = await workspaces.member(tx, invitation.workspace_id, invitation.user_id or 0)
    return maker is not None and maker.role.governs(invitation.role)


async def create_invitation(scope: Scope, new: NewInvitation) -> IssuedInvitation:
    return await invite(scope.desk, scope.tx, scope.operator, scope.workspace.id, new)


async def list_invitations(scope: Scope, paging: Paging) -> Page[InvitationView]:
    return (await scope.page(Invitation, paging, Invitation.expires_at > now())).map(InvitationView.of)


async def revoke_invitation(scope: Scope, invitation_id: UUID) -> None:
    invitation = await scope.lock(Invitation, invitation_id)
    await scope.tx.delete(invitation)
    scope.audit("invitation.revoked", invitation, kind=invitation.kind)
