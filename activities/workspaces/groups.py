"""Admin operations on groups. An id alone cannot link one: that takes proof from inside the group."""

from uuid import UUID

from activities.access.audit import Author, audit
from activities.access.scopes import Scope
from activities.desk import Desk
from activities.workspaces.cancel_work import cancel_work
from infra.db.automations import group_zone
from infra.db.database import Tx
from models.automations.timezones import GroupZone
from models.failures import Conflict
from models.resources import Page, Paging
from models.workspaces.tables import Group
from models.workspaces.views import GroupView, GroupZoneChange, GroupZoneView


async def unlink(desk: Desk, tx: Tx, by: Author, group: Group) -> None:
    if group.from_settings:
        raise Conflict("TELEGRAM_CHAT_ID links this group. Take it out there, and restart.")
    await cancel_work(desk, tx, group)
    await tx.delete(group)
    audit(tx, by, "group.unlinked", group, group.workspace_id, chat_id=group.chat_id)


async def list_groups(scope: Scope, paging: Paging) -> Page[GroupView]:
    return (await scope.page(Group, paging)).map(GroupView.of)


async def read_group(scope: Scope, group_id: UUID) -> GroupView:
    return GroupView.of(await scope.get(Group, group_id))


async def read_zone(scope: Scope, group_id: UUID) -> GroupZoneView:
    group = await scope.get(Group, group_id)
    stored = await group_zone(scope.tx, group.chat_id)
    return GroupZoneView(timezone=stored.zone if stored else None, version=group.version)


async def change_zone(scope: Scope, group_id: UUID, change: GroupZoneChange) -> GroupZoneView:
    group = await scope.edit(Group, group_id, change.version)
    if stored := await group_zone(scope.tx, group.chat_id):
        await scope.tx.delete(stored)
        await scope.tx.flush()
    if change.timezone:
        row = GroupZone(workspace_id=group.workspace_id, group_id=group.id, zone=change.timezone)
        await scope.tx.insert_new(row)
    scope.audit("group.timezone_set", group, zone=change.timezone)
    return await read_zone(scope, group_id)


async def remove_group(scope: Scope, group_id: UUID, version: int) -> None:
    await unlink(scope.desk, scope.tx, scope.operator, await scope.edit(Group, group_id, version))
