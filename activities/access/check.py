"""The access check, made at each moment of use. An empty member list admits nobody."""

from infra.db import workspaces
from infra.db.database import Tx
from models.access import AccessCause, Actor, Denied, Role
from models.telegram.types import Address
from models.workspaces.tables import Member


async def identify(tx: Tx, user_id: int, address: Address) -> Member | None:
    """The membership under which this person speaks here."""
    if address.is_private:
        return await workspaces.member_in_private(tx, user_id)
    return await workspaces.member_in_group(tx, user_id, address.chat_id)


async def check_access(tx: Tx, actor: Actor, *, even_if_paused: bool = False) -> Role:
    """Raises `Denied` unless the actor is still a member, in a chat that the workspace may speak in."""
    standing = await workspaces.membership_status(
        tx, actor.workspace_id, actor.user_id, actor.address.chat_id
    )
    if standing is None:
        raise Denied(AccessCause.NOT_A_MEMBER)
    if not (actor.address.is_private or standing.in_linked_group):
        raise Denied(AccessCause.GROUP_UNLINKED)
    if standing.paused and not even_if_paused:
        raise Denied(AccessCause.PAUSED)
    return standing.role
