"""Which thread a message belongs to."""

from activities.exchange import Said
from infra.db import threads
from models.rows import columns_of
from models.threads import Thread


async def thread_for(said: Said) -> Thread:
    """Each person has one thread in each chat or topic."""
    return await threads.latest_of(said.tx, said.actor) or await said.tx.insert(
        Thread(**columns_of(said.actor))
    )
