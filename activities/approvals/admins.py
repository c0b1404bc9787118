"""The two checks around a card that only an admin may decide."""

from activities.access.check import check_access
from infra.db.database import Tx
from models.access import Actor
from models.approvals import Approval
from models.failures import Problem


async def check_admin_can_see(tx: Tx, actor: Actor) -> None:
    """Refuses a card that needs an admin in a non-admin's private chat, where nobody could approve it."""
    if actor.address.is_private and not (await check_access(tx, actor, even_if_paused=True)).administers:
        raise Problem("An admin has to approve that, and none can see this chat. Ask in the team's group.")


async def approving_admin(tx: Tx, approval: Approval) -> Actor:
    """The admin who approved the card. Raises `Problem` if they are no longer an admin."""
    admin = approval.actor.model_copy(update={"user_id": approval.decided_by})
    if not (await check_access(tx, admin)).administers:
        raise Problem("Whoever approved it is no longer an admin, so nothing was changed.")
    return admin
