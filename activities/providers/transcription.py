"""Transcribes speech, under the same ledger and budgets as any other model call."""

from collections.abc import Awaitable, Callable
from uuid import UUID

from activities.desk import Desk
from activities.providers.metering import MeteredCall, Reservation, metered
from infra.db.database import Tx
from models.access import Actor
from models.effects import Outcome
from models.providers.budgets import LEAST_OUTPUT_TOKENS, InputSize
from models.providers.completions import Transcript
from models.providers.tables import Purpose

_BYTES_A_SECOND = 2000  # 16 kbit/s: few recordings are smaller, so few are longer than this suggests
_SPOKEN_TOKENS_A_SECOND = 8


async def transcribe(
    desk: Desk,
    *,
    key: str,
    actor: Actor,
    subject_id: UUID,
    audio: bytes,
    filename: str,
    seconds: int | None = None,
    admit: Callable[[Tx], Awaitable[object]] | None = None,
) -> Outcome[Transcript]:
    async def send(permit: Reservation) -> Transcript:
        transcript = await desk.models.transcribe(permit.endpoint, permit.terms.model, audio, filename)
        permit.progress.output_bytes = len(transcript.text.encode())
        return transcript

    length = (seconds or len(audio) // _BYTES_A_SECOND) + 1
    request = MeteredCall(
        key=key,
        actor=actor,
        subject_id=subject_id,
        purpose=Purpose.TRANSCRIPTION,
        max_output_tokens=max(LEAST_OUTPUT_TOKENS, length * _SPOKEN_TOKENS_A_SECOND),
        admit=admit,
        patience=desk.settings.run_timeout_seconds,
    )
    return await metered(desk, request, InputSize.of_audio(length), Transcript, send)
