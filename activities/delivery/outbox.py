"""The outbox. A message committed here is sent once, or its reader is told that it may not have been."""

from uuid import UUID

from infra.crypto import Vault
from infra.db.database import Tx
from infra.temporal.jobs import Jobs
from models.access import Actor
from models.delivery.tables import WITHHELD, Delivery, DeliveryKind
from models.jobs import JobKind
from models.rows import columns_of
from models.telegram.types import Address, Keyboard


class Outbox:
    def __init__(self, jobs: Jobs, vault: Vault) -> None:
        self._vault = vault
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
        secret: str | None = None,
        can_wait: bool = False,
    ) -> None:
        """A second post under the same key does nothing.

        A message to an `Actor` is sent only while they have access; one to an `Address` must hold nothing
        of a workspace. `revises` names the key of a one-message post to rewrite in place. `carried` promises
        that the subject's own workflow will call `deliver`, which saves starting one. A `secret` in the text
        or in a button's address is stored encrypted. One that `can_wait` gives way to all others in its chat.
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
            can_wait=can_wait,
            **(columns_of(to) if isinstance(to, Actor) else to.model_dump()),
        )
        if secret:
            delivery.text, delivery.keyboard = delivery.replacing(secret, WITHHELD)
            delivery.sealed_secret = self._vault.seal(secret, delivery.place)
        await self.add(tx, delivery, carried=carried)

    async def add(self, tx: Tx, delivery: Delivery, *, carried: bool = False) -> None:
        if await tx.insert_new(delivery) and not carried:
            await self._jobs.start(tx, JobKind.DELIVERY, delivery.id, delivery.workspace_id)
