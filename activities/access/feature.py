"""The default workspace follows the settings: whoever is taken out of them loses access at the next start."""

from activities.desk import Desk
from activities.feature import Feature
from infra.db import repositories, workspaces
from models.access import Role


async def _mirror_settings(desk: Desk) -> str | None:
    settings = desk.settings
    users = settings.telegram_allowed_users
    roles = {user_id: Role.OWNER if user_id == users[0] else Role.MEMBER for user_id in users}
    async with desk.db.transaction() as tx:
        workspace = await workspaces.lock_default(tx)
        await workspaces.mirror_members(tx, workspace.id, roles)
        await workspaces.mirror_group(tx, workspace.id, settings.telegram_chat_id)
        await repositories.mirror_settings(tx, workspace.id, settings.github_repos)
    if users:
        return None
    return (
        "TELEGRAM_ALLOWED_USERS is empty, so nobody is admitted. "
        "Write to the bot to learn your user id, add it there, and restart."
    )


FEATURE = Feature(order=0, start=_mirror_settings)
