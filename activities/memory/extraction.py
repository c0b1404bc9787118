"""Extracts memories in one model call after a conversation has gone quiet. An idle bot makes no call."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta

from pydantic import Field
from temporalio import activity

from activities.desk import Desk
from activities.feature import Activities
from activities.memory.findings import Finding, findings_in, prompt_for
from activities.providers.calls import ModelCall, ask_model
from activities.providers.metering import cut_after
from infra.db import batches, notes
from infra.db.database import Tx
from infra.environment import FromEnvironment
from infra.logs import log
from infra.temporal.shielding import shielded
from models.chat.runs import Round
from models.effects import Released, Succeeded
from models.jobs import JobKind
from models.memory.tables import Batch, Note, NoteKind, NoteOrigin
from models.payloads import Ref
from models.providers.tables import Purpose
from models.rows import columns_of, now
from models.text.short_codes import as_code
from models.text.shorten import one_line

_LEAST_CHARACTERS = 20  # "hi" and "thanks" hold no fact
_OUTPUT_TOKENS = 3000
_TRY_FOR = timedelta(hours=1)
_PAUSE_SECONDS = 120.0


class MemorySettings(FromEnvironment):
    memory_extraction: bool = Field(True, description="true or false")
    memory_quiet_seconds: int = Field(600, ge=1, le=604_800, description="seconds, from 1 to 604800")


async def start_batches(desk: Desk) -> None:
    settings = desk.configured(MemorySettings)
    async with desk.db.transaction() as tx:
        for batch in await batches.quiet_since(tx, now() - timedelta(seconds=settings.memory_quiet_seconds)):
            # They are claimed either way, so that turning it on later does not pay for the whole past.
            if await batches.claim(tx, batch) and settings.memory_extraction:
                await desk.jobs.start(tx, JobKind.MEMORY, (await tx.insert(batch)).id, batch.workspace_id)


class MemoryActivities(Activities):
    @activity.defn(name="extract_memories")
    @shielded
    async def extract_memories(self, ref: Ref) -> float | None:
        """Returns the seconds to wait if the provider is busy, or None once the batch is closed."""
        async with self.desk.db.transaction() as tx:
            if (batch := await tx.lock(Batch, ref.id)) is None:
                return None
            rounds = await batches.rounds_of(tx, batch.run_ids)
            call = await _prepare(self.desk, tx, batch, rounds)
        outcome = await ask_model(self.desk, call) if call else None
        if isinstance(outcome, Released) and now() - batch.created_at < _TRY_FOR:
            return max(outcome.retry_after or 0, _PAUSE_SECONDS)
        if outcome and not isinstance(outcome, Succeeded):
            log.warning("memory_not_extracted", batch_id=str(batch.id), cause=outcome.cause)
        reply = outcome.value.turn.text if isinstance(outcome, Succeeded) else ""
        await self._close(ref, rounds, findings_in(reply, len(rounds)))
        return None

    async def _close(self, ref: Ref, rounds: Sequence[Round], findings: Sequence[Finding]) -> None:
        async with self.desk.db.transaction() as tx:
            if batch := await tx.lock(Batch, ref.id):
                for finding in findings:
                    await _store(tx, batch, rounds, finding)
                if rounds:
                    await self.desk.ledger.forget(tx, rounds[-1].run.id)
                await tx.delete(batch)


async def _prepare(desk: Desk, tx: Tx, batch: Batch, rounds: Sequence[Round]) -> ModelCall | None:
    """Builds the extraction call. None if there is too little text, or it changed since an earlier try."""
    if sum(len(each.question.text.encode()) for each in rounds) < _LEAST_CHARACTERS:
        return None
    digest = hashlib.sha256(prompt_for(rounds, ())[1].text.encode()).hexdigest()
    batch.prompt_digest = batch.prompt_digest or digest
    if batch.prompt_digest != digest:
        return None
    return ModelCall(
        key=f"batch:{batch.id}",
        actor=batch.actor,
        subject_id=rounds[-1].run.id,
        purpose=Purpose.UPKEEP,
        turns=prompt_for(rounds, await notes.visible(tx, batch.actor)),
        max_output_tokens=_OUTPUT_TOKENS,
        interruption=cut_after(desk.settings.run_timeout_seconds),
    )


async def _store(tx: Tx, batch: Batch, rounds: Sequence[Round], finding: Finding) -> None:
    """Stores an extracted memory.

    One that replaces others inherits their sources, so deleting any of those messages still deletes it.
    """
    known, text = await notes.visible(tx, batch.actor), one_line(finding.text)
    if any(note.text.casefold() == text.casefold() for note in known):
        return
    merged = [note for note in known if note.code in map(as_code, finding.replaces)]
    if len(merged) < len(set(finding.replaces)):
        return  # it builds on something that has been forgotten meanwhile
    sources = [message for note in merged for message in await notes.sources_of(tx, note)]
    sources += [message for number in finding.sources for message in rounds[number - 1].messages]
    if lineage_id := await notes.derive(tx, sources):
        # What a person stated or an admin approved is theirs to change, and not a model's.
        await notes.remove(tx, [n for n in merged if n.origin is not NoteOrigin.STATED and not n.shared_at])
        kind, owner = NoteKind(finding.kind), columns_of(batch.actor)
        await tx.insert(
            Note(**owner, kind=kind, origin=NoteOrigin.EXTRACTED, text=text, lineage_id=lineage_id)
        )
