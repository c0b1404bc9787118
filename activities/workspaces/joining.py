"""/invite makes a private link, and /start with that link lets one person in."""

from activities.access.audit import audit
from activities.update_context import MessageContext
from activities.workspaces.admins import access_as_admin, check_governs, check_private, typed_role
from activities.workspaces.invitations import find_invitation, invite, token_in
from activities.workspaces.linking import link_group
from activities.workspaces.membership import choose, enrol, set_role
from infra.db import operators, workspaces
from models.access import Actor, Role
from models.failures import Problem
from models.operators.tables import CredentialKind, Operator
from models.text.markdown import code, literal
from models.workspaces.invitations import Invitation, InvitationKind
from models.workspaces.tables import Member
from models.workspaces.views import NewInvitation

_NOT_VALID = "This link is not valid: it was used, it expired or it was withdrawn. Ask for a new one."
_RANKS = [Role.MEMBER, Role.ADMIN, Role.OWNER]


async def make_invitation(said: MessageContext) -> None:
    check_private(said, "/invite")
    admin, workspace = await access_as_admin(said)
    role = typed_role(said.argument or Role.MEMBER)
    check_governs(admin, role)
    issued = await invite(said.desk, said.tx, said.actor, workspace.id, NewInvitation(role=role))
    await said.reply(
        f"Send this link to one person. It lets them into **{literal(workspace.name)}** as {role}, "
        f"and works once within {InvitationKind.MEMBER.lifetime.days} days.\n\n<{issued.url}>",
        secret=issued.token,
    )


async def carries_token(said: MessageContext) -> bool:
    return token_in(said.argument) is not None


async def join(said: MessageContext) -> None:
    if not said.address.is_private:
        await link_group(said)  # this is what Telegram sends when a link adds the bot to a group
        return
    found = await find_invitation(said.tx, said.argument)
    if found is None:
        raise Problem(_NOT_VALID)
    invitation, workspace = found
    if invitation.kind is InvitationKind.GROUP:
        raise Problem("This token links a group. Send it there, after /link.")
    actor = Actor(workspace_id=workspace.id, user_id=said.sender.id, address=said.address)
    member = await _accept(said, actor, invitation)
    choose(member)
    text = f"You are in **{literal(workspace.name)}**, as {member.role}. Ask me anything, or see /help."
    if invitation.kind is InvitationKind.OWNER:
        operator = await _tie_account(said, actor, invitation)
        text += (
            f"\n\nThe operator account {code(operator.name)} is now tied to this Telegram account. "
            "Sign in again in the browser.\n\nIf that account is not yours, send /untie: it could connect "
            "the repositories that you can write to on GitHub."
        )
    await said.desk.outbox.post(said.tx, f"{said.key}:joined", actor, text)


async def _accept(said: MessageContext, actor: Actor, invitation: Invitation) -> Member:
    """Applies the invitation to the sender.

    A member who gains nothing by it, such as the admin who tries their own link, does not use it up.
    """
    tx, sender = said.tx, said.sender
    member = await workspaces.member(tx, actor.workspace_id, sender.id)
    if member is None:
        new = Member(workspace_id=actor.workspace_id, user_id=sender.id, role=invitation.role)
        new.name, new.username = sender.name, sender.username
        member = await enrol(tx, actor, new)
    elif _promotes(invitation, member):
        member.advance(member.version)
        await set_role(tx, actor, member, invitation.role)
    elif invitation.kind is not InvitationKind.OWNER:
        return member
    await tx.delete(invitation)
    audit(tx, actor, "invitation.used", invitation)
    return member


def _promotes(invitation: Invitation, member: Member) -> bool:
    locked = member.from_settings and invitation.role is Role.OWNER
    return not locked and _RANKS.index(invitation.role) > _RANKS.index(member.role)


async def _tie_account(said: MessageContext, actor: Actor, invitation: Invitation) -> Operator:
    operator = await said.tx.get_one(Operator, invitation.operator_id, with_for_update={"key_share": True})
    operator.telegram_user_id = actor.user_id
    await operators.end_credentials(said.tx, operator.id, CredentialKind.SESSION)
    audit(said.tx, actor, "operator.tied", operator, name=operator.name)
    return operator


async def untie(said: MessageContext) -> None:
    """/untie: unlinks the sender's Telegram account from all operator accounts.

    An owner's link looks like any invitation, so a person may have opened someone else's by mistake.
    """
    check_private(said, "/untie")
    tied = await operators.tied_to(said.tx, said.sender.id)
    for operator in tied:
        operator.telegram_user_id = None
        audit(said.tx, operator, "operator.untied", operator, by_telegram_user=said.sender.id)
    await said.reply(f"No operator account is tied to you{' any more' if tied else ''}.")
