"""The one way to call a model: through the ledger, for someone who still has access."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from uuid import UUID

from pydantic import SecretStr

from activities.access.check import check_access
from activities.desk import Desk
from infra.db.database import Tx
from infra.interruptions import unless
from infra.settings import OPENAI_URL, Settings
from models.access import Actor
from models.completions import Completion, Endpoint, ModelApi, Prompt, ToolSpec, Turn
from models.effects import Effect, EffectKind, Intent, Outcome, Rejected
from models.runs import RunCause

_PATIENCE_SECONDS = 8


@dataclass(frozen=True, kw_only=True)
class ModelCall:
    key: str
    actor: Actor
    subject_id: UUID
    turns: tuple[Turn, ...]
    tools: tuple[ToolSpec, ...] = ()
    on_text: Callable[[str], None] | None = None
    # Raises `Refused` in the reservation's transaction if the call is no longer wanted.
    admit: Callable[[Tx], Awaitable[object]] | None = None
    # Waits, and raises `Refused` when the stream should be cut.
    interruption: Callable[[], Awaitable[object]] | None = None


async def ask_model(desk: Desk, call: ModelCall) -> Outcome[Completion]:
    if desk.settings.openai_model is None:
        return Rejected(RunCause.NO_MODEL)
    prompt = Prompt(model=desk.settings.openai_model, turns=call.turns, tools=call.tools)

    async def admit(tx: Tx, _: Effect) -> None:
        await check_access(tx, call.actor)
        if call.admit:
            await call.admit(tx)

    async def stream() -> Completion:
        completion = desk.models.complete(_endpoint(desk.settings), prompt, call.on_text)
        return await (unless(call.interruption(), completion) if call.interruption else completion)

    intent = Intent(call.key, EffectKind.MODEL_CALL, Completion, call.actor.workspace_id, call.subject_id)
    return await desk.ledger.perform(intent, stream, admit=admit, patience=_PATIENCE_SECONDS)


def _endpoint(settings: Settings) -> Endpoint:
    usual_api = ModelApi.RESPONSES if settings.openai_base_url == OPENAI_URL else ModelApi.CHAT
    return Endpoint(
        base_url=settings.openai_base_url,
        api_key=settings.openai_api_key or SecretStr("none"),
        api=settings.openai_api or usual_api,
    )
