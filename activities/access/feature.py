"""Syncs the default workspace with the settings at each start. Whoever was removed from them loses access."""

from activities.access.audit import SystemActor, audit
from activities.access.names import keep_names
from activities.desk import Desk
from activities.feature import Feature
from infra.db import repositories, workspaces
from infra.db.chat_migrations import current_id


async def _mirror_settings(desk: Desk) -> str | None:
    settings = desk.settings
    async with desk.db.transaction() as tx:
        workspace = await workspaces.lock_default(tx)
        added, removed = await workspaces.mirror_members(tx, workspace.id, settings.telegram_allowed_users)
        if added or removed:
            audit(
                tx, SystemActor.SETTINGS, "members.mirrored", None, workspace.id, added=added, removed=removed
            )
        chat_id = await current_id(tx, settings.telegram_chat_id)
        if await workspaces.mirror_group(tx, workspace.id, chat_id):
            audit(tx, SystemActor.SETTINGS, "group.mirrored", None, workspace.id, chat_id=chat_id)
        await repositories.mirror_settings(tx, workspace.id, settings.github_repos)
        group = await workspaces.group(tx, chat_id) if chat_id else None
        if group and group.workspace_id != workspace.id:
            return "Another workspace has the group in TELEGRAM_CHAT_ID. Send /unlink there, and restart."
        if await workspaces.has_members(tx) or not settings.telegram_bot_token:  # the panel guides then
            return None
    return (
        "TELEGRAM_ALLOWED_USERS is empty, so nobody is admitted. "
        "Write to the bot to learn your user id, add it there, and restart."
    )


FEATURE = Feature(order=0, start=_mirror_settings, listen=keep_names)
