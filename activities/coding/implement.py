"""Implement: one turn of Codex. Each input reaches it once, starting the turn or steering it."""

import asyncio
import contextlib
from functools import partial
from typing import NoReturn

from activities.coding import tasks
from activities.coding.attempt import TaskAttempt
from activities.coding.authorization import access_for_task
from activities.coding.metering import call_for_codex
from activities.coding.prompts import journal, prompt
from activities.coding.runner import started
from activities.providers.metering import MeteredCall
from activities.providers.selection import selected
from infra.codex.launch import CodexOptions
from infra.codex.proxy import ModelRequest
from infra.codex.session import (
    Answer,
    Interrupted,
    Message,
    MessageAccepted,
    Question,
    Session,
    Step,
    open_session,
)
from infra.db import coding
from infra.db.database import Tx
from infra.interruptions import unless
from infra.sandbox.folder import WORK, WorkFolder
from models.coding.tables import Stage, Task, TaskEntry, Voice
from models.effects import EffectCause
from models.failures import CallFailed, NotSent, Problem, Uncertain
from models.github.types import Scope
from models.providers.tables import Purpose
from models.text.markdown import literal, quote
from models.text.shorten import cut, cut_line

_MOST_OPTIONS = 6
_OFFER_AGAIN_SECONDS = 0.25


async def implement(hold: TaskAttempt, folder: WorkFolder) -> None:
    reach = await access_for_task(hold.desk, hold.task, Scope.METADATA)
    async with hold.editing() as (tx, task):
        base, patch = str(task.base_commit), await coding.patch(tx, task.id)
    if not task.turn_open:  # what the checks left behind is not Codex's work
        await folder.reset(base, patch)
    try:
        if task.call_open:
            raise Uncertain(EffectCause.INTERRUPTED)
        outcome = await _turn(hold, folder, reach.info.full_name)
    except CallFailed:
        with contextlib.suppress(Problem):
            await _keep_unfinished(hold, await folder.take_patch(base))
        raise
    patch = await _take_patch(hold, folder, base)
    async with hold.editing() as (tx, task):
        await coding.save_patch(tx, task, patch)
        task.turn_open = False
        await _conclude(hold, tx, task, outcome)


async def _take_patch(hold: TaskAttempt, folder: WorkFolder, base: str) -> bytes:
    try:
        return await folder.take_patch(base)
    except Problem as problem:  # Codex can put it right, if the person retries
        async with hold.editing() as (tx, task):
            await tasks.note(tx, task, f"patch:{task.moves}", Voice.REPODESK, str(problem))
        raise


async def _keep_unfinished(hold: TaskAttempt, patch: bytes) -> None:
    async with hold.editing() as (tx, task):
        await coding.save_patch(tx, task, patch)


async def _turn(hold: TaskAttempt, folder: WorkFolder, repository: str) -> Answer | Question | Interrupted:
    async with hold.editing() as (tx, task):
        terms = (await selected(hold.desk, tx, task.workspace_id, Purpose.CODEX, task.id)).terms
    commands = {"setup": hold.rules.setup, "checks": hold.rules.checks}
    listed = {name: "; ".join(f"`{line}`" for line in lines) or "none" for name, lines in commands.items()}
    assignment = CodexOptions(
        model=terms.model,
        thinking=terms.thinking,
        instructions=prompt("instructions", repository=repository, **listed),
        mounts=folder.mounts(),
        cwd=WORK,
        state=folder.session,
        limits=folder.limits,
        thread_id=hold.task.session_id,
        may_ask=True,
    )
    codex = open_session(folder.sandbox, assignment, partial(_call_model, hold))
    async with started(hold, codex) as session:
        opening = await _opening(hold, session)
        turn = session.turn(opening, partial(_listen, hold, session))
        return await unless(_steer(hold, session, int(opening.id)), turn)


async def _call_model(hold: TaskAttempt, request: ModelRequest) -> bytes:
    """`call_open` outlives a crash, and then the turn goes on only when a person says so."""

    async def admit(tx: Tx) -> None:
        task = await hold.admit(tx)
        task.calls, task.call_open = number, True

    task = hold.task
    number = task.calls + 1
    spending = MeteredCall(
        key=f"task:{task.id}:call:{number}",
        actor=task.actor,
        subject_id=task.id,
        purpose=Purpose.CODEX,
        admit=admit,
    )
    try:
        events = await call_for_codex(hold.desk, spending, request)
    except NotSent:
        await _close_call(hold)
        raise
    await _close_call(hold)
    return events


async def _close_call(hold: TaskAttempt) -> None:
    async with hold.editing() as (_, task):
        task.call_open = False
    await hold.step()


async def _opening(hold: TaskAttempt, session: Session) -> Message:
    """A message's id is the number of the last entry in it, so the session knows how far it has heard."""
    async with hold.editing() as (tx, task):
        task.heard = max(
            [task.heard, *(min(int(n), task.entries) for n in session.last_heard if n.isdecimal())]
        )
        entries = await coding.entries(tx, task.id, after=task.heard if session.resumed else 0)
        earlier = [entry for entry in entries if entry.number <= task.heard or entry.voice is Voice.CODEX]
        new = _inputs(entries, after=task.heard)
        parts = [prompt("recap", journal=journal(earlier))] if task.heard and not session.resumed else []
        parts += [prompt("resume")] if task.heard and (task.turn_open or not new) else []
        task.turn_open = True
    return Message(str(max(task.heard, task.last_input)), "\n\n".join([*parts, journal(new)]).strip())


async def _steer(hold: TaskAttempt, session: Session, offered: int) -> NoReturn:
    with hold.desk.db.notifications.watch(hold.task.id) as changed:
        while True:
            changed.clear()
            async with hold.desk.db.transaction() as tx:
                new = _inputs(await coding.entries(tx, hold.task.id, after=offered), after=offered)
            if not new:
                await changed.wait()
            elif await session.steer(Message(str(new[-1].number), journal(new))):
                offered = new[-1].number
            else:
                await asyncio.sleep(_OFFER_AGAIN_SECONDS)


async def _listen(hold: TaskAttempt, session: Session, news: MessageAccepted | Step) -> None:
    if isinstance(news, Step):
        await hold.step(news.text)
    elif news.message_id.isdecimal():
        async with hold.editing() as (_, task):
            task.session_id = session.thread_id
            task.heard = max(task.heard, min(int(news.message_id), task.entries))


def _inputs(entries: list[TaskEntry], after: int) -> list[TaskEntry]:
    return [entry for entry in entries if entry.number > after and entry.voice is not Voice.CODEX]


async def _conclude(hold: TaskAttempt, tx: Tx, task: Task, outcome: Answer | Question | Interrupted) -> None:
    if isinstance(outcome, Answer):
        said = cut(outcome.text.strip(), 20_000)
        await tasks.note(tx, task, f"answer:{task.moves}", Voice.CODEX, said)
        # A repair or a steered turn adds to the change that the earlier ones described.
        task.summary = cut(f"{task.summary}\n\n{said}".strip(), 20_000)
    elif isinstance(outcome, Question):
        text = cut(outcome.text, 2500)
        options = tuple(filter(None, (cut_line(option, 200) for option in outcome.options[:_MOST_OPTIONS])))
        await tasks.note(tx, task, f"question:{task.moves}", Voice.CODEX, text, options=options)
        if task.last_input <= task.heard:  # otherwise what has just arrived may be the answer
            return await _ask(hold, tx, task, text, options)
    return await hold.move_on(tx)


async def _ask(hold: TaskAttempt, tx: Tx, task: Task, question: str, options: tuple[str, ...]) -> None:
    keyboard = tuple(
        (tasks.button(cut_line(option, 60), tasks.ANSWER, task, task.entries, number),)
        for number, option in enumerate(options)
    )
    asks = f"**Codex asks** about {literal(task.title)}:"
    news = f"{asks}\n\n{quote(question)}\n\nReply to this message to answer."
    await tasks.move(hold.desk, tx, task, Stage.ASKING, news, keyboard)
