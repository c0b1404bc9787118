"""Links and unlinks groups. Linking needs an admin of both the group and the workspace."""

from activities.access.audit import audit
from activities.update_context import Deferred, MessageContext
from activities.workspaces.admins import access_as_admin, check_private
from activities.workspaces.groups import unlink
from activities.workspaces.invitations import find_invitation, invite, token_in
from infra.db import workspaces
from models.access import Actor
from models.failures import CallFailed, Problem
from models.telegram.types import Button
from models.text.markdown import code, literal
from models.workspaces.invitations import Invitation, InvitationKind
from models.workspaces.tables import Group, Workspace
from models.workspaces.views import NewInvitation

_HOW = "Send me /linktoken in private, then send the command that I give you in the group."


async def make_link_token(said: MessageContext) -> None:
    check_private(said, "/linktoken")
    _, workspace = await access_as_admin(said)
    issued = await invite(
        said.desk, said.tx, said.actor, workspace.id, NewInvitation(kind=InvitationKind.GROUP)
    )
    minutes = InvitationKind.GROUP.lifetime.total_seconds() / 60
    await said.reply(
        f"To link a group that you administer to **{literal(workspace.name)}**, add me to it and send this "
        f"there within {minutes:.0f} minutes:\n\n{code(issued.command)}",
        ((Button(label="Or choose the group", url=issued.url),),),
        secret=issued.token,
    )


async def link_group(said: MessageContext) -> None:
    if said.address.is_private or token_in(said.argument) is None:
        raise Problem(_HOW)
    administers = await _administers_group(said)
    found = await find_invitation(said.tx, said.argument)
    if found is None:
        raise Problem(f"That token is not valid: it was used, it expired or it was withdrawn. {_HOW}")
    invitation, workspace = found
    if invitation.kind is not InvitationKind.GROUP:
        await _withdraw_exposed(said, invitation)
    elif not administers:
        raise Problem("Only an administrator of this group can link it.")
    else:
        await _link(said, invitation, workspace)


async def _link(said: MessageContext, invitation: Invitation, workspace: Workspace) -> None:
    tx = said.tx
    await access_as_admin(said, workspace.id)
    if invitation.user_id not in (None, said.sender.id):
        raise Problem("Only the person who asked for that token can use it.")
    row = Group(workspace_id=workspace.id, chat_id=said.address.chat_id, title=said.message.chat_title or "")
    group = await tx.insert_new(row)
    if group is None:
        raise Problem("This group is already linked. To link it to another workspace, /unlink it first.")
    await tx.delete(invitation)
    actor = _actor(said, invitation)
    audit(tx, actor, "group.linked", group, chat_id=group.chat_id)
    await said.desk.outbox.post(
        tx,
        f"{said.key}:linked",
        actor,
        f"This group is now linked to **{literal(workspace.name)}**. Its members can mention me or use /ask. "
        "I use only the repositories that an admin attaches here: see /repos.",
        reply_to=said.reply_to,
    )


async def _withdraw_exposed(said: MessageContext, invitation: Invitation) -> None:
    await said.tx.delete(invitation)
    audit(said.tx, _actor(said, invitation), "invitation.exposed", invitation)
    await said.reply(
        "That link was private, and everyone here can now see it, so I withdrew it. Ask for a new one."
    )


async def unlink_group(said: MessageContext) -> None:
    """/unlink. The group's own administrators may use it too, so that no workspace can keep their group."""
    group = await workspaces.group(said.tx, said.address.chat_id)
    if group is None:
        raise Problem("Send /unlink in a group that is linked to a workspace.")
    if not (said.by_admin or await _administers_group(said)):
        raise Problem("Only an admin of the workspace or of this group can unlink it.")
    if await said.tx.lock(Group, group.id):
        await unlink(said.desk, said.tx, _actor(said, group), group)
    await said.desk.outbox.post(
        said.tx,
        f"{said.key}:unlinked",
        said.address,
        "This group is no longer linked.",
        reply_to=said.reply_to,
    )


async def _administers_group(said: MessageContext) -> bool:
    if not said.unhurried:
        raise Deferred
    try:
        return await said.desk.telegram.is_chat_admin(said.address.chat_id, said.sender.id)
    except CallFailed:
        raise Problem("Telegram did not tell me who administers this group. Please try again.") from None


def _actor(said: MessageContext, row: Invitation | Group) -> Actor:
    return Actor(workspace_id=row.workspace_id, user_id=said.sender.id, address=said.address)
