"""Admin operations on runs. An operator can stop any, but reads only what was said in a group."""

from uuid import UUID

from activities.access.scopes import Scope
from activities.chat.cancel import stop_run
from infra.db import oversight, runs
from models.chat.runs import Run, RunState
from models.chat.threads import Message
from models.failures import Conflict
from models.jobs import JobKind, workflow_id
from models.oversight.views import EffectView, RunDetail, RunView, ToolUseView
from models.resources import Page, Paging


async def list_runs(
    scope: Scope, paging: Paging, state: RunState | None = None, user_id: int | None = None
) -> Page[RunView]:
    filters = (state is None or Run.state == state, user_id is None or Run.user_id == user_id)
    return (await scope.page(Run, paging, *filters)).map(RunView.of)


async def read_run(scope: Scope, run_id: UUID) -> RunDetail:
    run = await scope.get(Run, run_id)
    return RunDetail(
        **dict(RunView.of(run)),
        workflow_id=workflow_id(JobKind.CHAT, run.id),
        question=await _group_text(scope, run, run.question_id),
        answer=await _group_text(scope, run, run.answer_id),
        tools=[ToolUseView.of(result) for result in await runs.tool_results(scope.tx, run.id)],
        effects=[EffectView.of(effect) for effect in await oversight.effects_of(scope.tx, run.id)],
    )


async def cancel_run(scope: Scope, run_id: UUID) -> RunView:
    run = await scope.lock(Run, run_id)
    if not await stop_run(scope.desk, scope.tx, run):
        raise Conflict("That request has already ended.")
    await scope.desk.outbox.post(
        scope.tx,
        f"run:{run.id}:cancelled",
        run.actor,
        "An operator stopped this request.",
        reply_to=run.reply_to,
    )
    scope.audit("run.cancelled", run)
    return RunView.of(run)


async def _group_text(scope: Scope, run: Run, message_id: UUID | None) -> str | None:
    message = await scope.tx.get(Message, message_id) if message_id and not run.address.is_private else None
    return message.text if message else None
