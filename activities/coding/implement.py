"""The implement stage: one turn of Codex. Each input reaches it once, starting the turn or steering it."""

import asyncio
import contextlib
import hashlib
from dataclasses import replace
from functools import partial
from typing import NoReturn

from activities.coding import tasks
from activities.coding.attachments import journal_with_files
from activities.coding.attempt import TaskAttempt
from activities.coding.authorization import access_for_task
from activities.coding.ci import note_failed_checks
from activities.coding.guidance import guidance_for
from activities.coding.metering import call_for_codex
from activities.coding.prompts import prompt
from activities.coding.runner import started
from activities.coding.texts import HOLDS_SECRET
from activities.providers.metering import MeteredCall
from activities.providers.selection import selected, window_of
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
from models.coding.manifests import manifest_changes
from models.coding.tables import Stage, Task, TaskEntry, Voice
from models.effects import EffectCause
from models.failures import CallFailed, NotSent, Problem, Uncertain
from models.github.types import Scope
from models.providers.tables import Purpose
from models.text.markdown import literal, quote
from models.text.shorten import cut, cut_line, paragraphs

_BUSY = "The model provider is busy. Waiting for it."
_MOST_OPTIONS = 6
_MOST_INSTALLS = 4  # for one message from a person
_OFFER_AGAIN_SECONDS = 0.25


async def implement(hold: TaskAttempt, folder: WorkFolder) -> None:
    reach = await access_for_task(hold.desk, hold.task, Scope.READ)
    await note_failed_checks(hold, reach)
    await hold.equip(folder)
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
            await _keep_unfinished(hold, await _patch_without_secrets(hold, folder, base))
        raise
    patch = await _take_patch(hold, folder, base)
    async with hold.editing() as (tx, task):
        await coding.save_patch(tx, task, patch)
        task.turn_open = False
        _install_if_needed(hold, task, patch)
        await _conclude(hold, tx, task, outcome)


def _install_if_needed(hold: TaskAttempt, task: Task, patch: bytes) -> None:
    """A changed manifest sends the task back to be prepared, where set-up has the network."""
    if not (changes := manifest_changes(patch)):
        task.manifests = ""
    elif hold.rules.setup and changes != task.manifests and task.installs < _MOST_INSTALLS:
        task.prepared, task.installs = None, task.installs + 1


async def _patch_without_secrets(hold: TaskAttempt, folder: WorkFolder, base: str) -> bytes:
    if hold.secrets.are_in(patch := await folder.take_patch(base)):
        raise Problem(HOLDS_SECRET)
    return patch


async def _take_patch(hold: TaskAttempt, folder: WorkFolder, base: str) -> bytes:
    try:
        return await _patch_without_secrets(hold, folder, base)
    except Problem as problem:  # Codex can put it right, if the person retries
        async with hold.editing() as (tx, task):
            await tasks.note(tx, task, f"patch:{task.moves}", Voice.REPODESK, str(problem))
        raise


async def _keep_unfinished(hold: TaskAttempt, patch: bytes) -> None:
    async with hold.editing() as (tx, task):
        await coding.save_patch(tx, task, patch)


async def _turn(hold: TaskAttempt, folder: WorkFolder, repository: str) -> Answer | Question | Interrupted:
    async with hold.editing() as (tx, task):
        chosen = await selected(hold.desk, tx, task.workspace_id, Purpose.CODEX, task.id)
        guidance = await guidance_for(tx, task.actor)
    commands = {"setup": hold.rules.setup, "checks": hold.rules.checks, "tools": hold.rules.tools}
    listed = {name: "; ".join(f"`{line}`" for line in lines) or "none" for name, lines in commands.items()}
    instructions = paragraphs(
        prompt("instructions", repository=repository, **listed), guidance.install(folder)
    )
    assignment = CodexOptions(
        model=chosen.terms.model,
        thinking=chosen.terms.thinking,
        context_window=await window_of(hold.desk, chosen),
        instructions=instructions,
        mounts=folder.mounts(),
        cwd=WORK,
        state=folder.session,
        limits=folder.limits,
        thread_id=hold.task.session_id,
        may_ask=True,
    )
    codex = open_session(folder.sandbox, assignment, partial(_call_model, hold))
    digest = hashlib.sha256(instructions.encode(errors="replace")).hexdigest()
    async with started(hold, codex) as session:
        opening = await _opening(hold, folder, session)
        if session.resumed and hold.task.instructed != digest:  # a session keeps those that it began with
            update = prompt("new_instructions", instructions=instructions)
            opening = replace(opening, text=paragraphs(update, opening.text))
        turn = session.turn(opening, partial(_listen, hold, session, digest))
        return await unless(_steer(hold, folder, session, int(opening.id)), turn)


async def _call_model(hold: TaskAttempt, request: ModelRequest) -> bytes:
    """Makes one of Codex's model calls.

    `call_open` is stored first. If a crash leaves it set, the turn continues only when a person retries.
    """

    async def admit(tx: Tx) -> None:
        task = await hold.admit(tx)
        task.calls, task.call_open = number, True

    async def busy() -> None:
        async with hold.editing() as (_, task):
            task.call_open = False  # nothing is in flight, so a restart during the wait needs no person
            is_news = task.steps[-1:] != (_BUSY,)
        await hold.step(_BUSY if is_news else None)

    task = hold.task
    number = task.calls + 1
    spending = MeteredCall(
        key=f"task:{task.id}:call:{number}",
        actor=task.actor,
        subject_id=task.id,
        purpose=Purpose.CODEX,
        admit=admit,
        on_busy=busy,
    )
    try:
        events = await call_for_codex(hold.desk, spending, request)
    except NotSent:
        await _close_call(hold)
        raise
    await _close_call(hold, succeeded=True)
    return events


async def _close_call(hold: TaskAttempt, *, succeeded: bool = False) -> None:
    async with hold.editing() as (_, task):
        task.call_open = False
        if succeeded:
            task.stumbles = 0
    await hold.step()


async def _opening(hold: TaskAttempt, folder: WorkFolder, session: Session) -> Message:
    """The message that starts Codex's turn.

    Its id is the number of the last journal entry in it, which shows how far a resumed session has read.
    """
    async with hold.editing() as (tx, task):
        task.heard = max(
            [task.heard, *(min(int(n), task.entries) for n in session.last_heard if n.isdecimal())]
        )
        entries = await coding.entries(tx, task.id)
    earlier = [entry for entry in entries if entry.number <= task.heard or entry.voice is Voice.CODEX]
    new = _inputs(entries, after=task.heard)
    is_lost = bool(task.heard) and not session.resumed
    # A session that goes on needs the earlier files again too, since each preparation empties the folder.
    recap, earlier_images = await journal_with_files(hold, folder, earlier, with_speech=is_lost)
    text, images = await journal_with_files(hold, folder, new)
    parts = [prompt("recap", journal=recap)] if is_lost else []
    parts += [prompt("resume")] if task.heard and (task.turn_open or not new) else []
    number = max(task.heard, task.last_input)
    async with hold.editing() as (_, task):
        task.turn_open = True
    return Message(str(number), paragraphs(*parts, text), earlier_images * is_lost + images)


async def _steer(hold: TaskAttempt, folder: WorkFolder, session: Session, offered: int) -> NoReturn:
    with hold.desk.db.notifications.watch(hold.task.id) as changed:
        while True:
            changed.clear()
            async with hold.desk.db.transaction() as tx:
                new = _inputs(await coding.entries(tx, hold.task.id, after=offered), after=offered)
            if not new:
                await changed.wait()
            elif await session.steer(
                Message(str(new[-1].number), *await journal_with_files(hold, folder, new))
            ):
                offered = new[-1].number
            else:
                await asyncio.sleep(_OFFER_AGAIN_SECONDS)


async def _listen(hold: TaskAttempt, session: Session, instructed: str, news: MessageAccepted | Step) -> None:
    if isinstance(news, Step):
        await hold.step(hold.secrets.masked(news.text))
    elif news.message_id.isdecimal():
        async with hold.editing() as (_, task):
            task.session_id, task.instructed = session.thread_id, instructed
            task.heard = max(task.heard, min(int(news.message_id), task.entries))


def _inputs(entries: list[TaskEntry], after: int) -> list[TaskEntry]:
    return [entry for entry in entries if entry.number > after and entry.voice is not Voice.CODEX]


async def _conclude(hold: TaskAttempt, tx: Tx, task: Task, outcome: Answer | Question | Interrupted) -> None:
    if isinstance(outcome, Answer):
        said = cut(hold.secrets.masked(outcome.text.strip()), 20_000)
        await tasks.note(tx, task, f"answer:{task.moves}", Voice.CODEX, said)
        # A repair or a steered turn adds to the change that the earlier ones described.
        task.summary = cut(f"{task.summary}\n\n{said}".strip(), 20_000)
    elif isinstance(outcome, Question):
        text = cut(hold.secrets.masked(outcome.text), 2500)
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
