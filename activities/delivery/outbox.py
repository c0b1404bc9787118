"""To say something is to commit it here. It is then sent once, or its reader is told that it may not be."""

from uuid import UUID

from infra.db.database import Tx
from infra.temporal.jobs import Jobs
from models.access import Actor
from models.deliveries import Delivery, DeliveryKind
from models.rows import columns_of
from models.telegram import Address, Keyboard


class Outbox:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    async def post(
        self,
        tx: Tx,
        key: str,
        to: Actor | Address,
        markdown: str,
        *,
        kind: DeliveryKind = DeliveryKind.CONTROL,
        keyboard: Keyboard = (),
        reply_to: int | None = None,
        revises: str | None = None,
        subject_id: UUID | None = None,
        silent: bool = False,
        carried: bool = False,
    ) -> None:
        """A second post under the same key does nothing.

        A message to an `Actor` is sent only while they have access; one to an `Address` must hold nothing
        of a workspace. `revises` names the key of a one-message post to rewrite in place. `carried` promises
        that the subject's own workflow will call `deliver`, which saves starting one.
        """
        delivery = Delivery(
            key=key,
            kind=kind,
            text=markdown,
            keyboard=keyboard,
            reply_to=reply_to,
            revises=revises,
            subject_id=subject_id,
            silent=silent,
            **(columns_of(to) if isinstance(to, Actor) else to.model_dump()),
        )
        await self.add(tx, delivery, carried=carried)

    async def add(self, tx: Tx, delivery: Delivery, *, carried: bool = False) -> None:
        if await tx.insert_new(delivery) and not carried:
            await self._jobs.start(tx, "delivery", delivery.id, delivery.workspace_id)
