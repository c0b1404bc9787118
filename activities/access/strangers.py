"""The fixed reply to someone without access. It reveals nothing of any workspace."""

from activities.update_context import UpdateContext
from infra.db import workspaces
from models.workspaces.invitations import AccessRequest
from models.workspaces.tables import DEFAULT_SLUG


async def refuse_stranger(exchange: UpdateContext) -> None:
    """Refuses someone who is not a member, and records their access request.

    The admins of the group's workspace can then admit them; for a private chat, those of the default
    workspace.
    """
    tx, address, sender = exchange.tx, exchange.address, exchange.sender
    if address.is_private:
        default = await workspaces.by_slug(tx, DEFAULT_SLUG)
        workspace_id = default.id if default else None
    else:
        group = await workspaces.group(tx, address.chat_id)
        workspace_id = group.workspace_id if group else None
    if workspace_id is None:
        await exchange.reply(
            "This group is not linked to this bot. A workspace's admin can link it by sending me /linktoken "
            f"in private. Or whoever runs the bot can set `TELEGRAM_CHAT_ID` to `{address.chat_id}`, and "
            f"admit your user id `{sender.id}` in `TELEGRAM_ALLOWED_USERS`."
        )
        return
    knock = AccessRequest(
        workspace_id=workspace_id,
        user_id=sender.id,
        name=sender.name,
        username=sender.username,
        **address.model_dump(),
    )
    await tx.insert_new(knock)
    await exchange.reply(
        f"You do not have access to this bot. Your user id is `{sender.id}`. Ask your team's admin for an "
        "invitation, or whoever runs the bot to add that id to `TELEGRAM_ALLOWED_USERS`."
    )
