"""One attempt at a task's stage. Once cancelled or superseded by a newer attempt, it writes nothing."""

import contextlib
from collections.abc import AsyncIterator, Callable
from functools import cached_property
from typing import NoReturn, Self
from uuid import UUID

from activities.coding import tasks, texts
from activities.coding.policy_changes import secrets_of
from activities.desk import Desk
from activities.providers.usage import spent
from activities.repositories.access import check_repository
from infra.db import coding
from infra.db.database import Tx
from infra.sandbox.folder import WorkFolder
from infra.sandbox.toolchains import fetch_toolchain
from models.coding.policy import CodingPolicy, Rules
from models.coding.secrets import Secrets
from models.coding.tables import Stage, Task
from models.failures import Problem, Refused
from models.rows import new_id
from models.telegram.types import Keyboard
from models.text.shorten import cut_line

_RECENT_STEPS = 6
_CHECK_EVERY_SECONDS = 5


class AttemptSuperseded(Refused):
    """A newer attempt has taken over, or the work has ended."""

    def __init__(self) -> None:
        super().__init__("task_taken")


class TaskAttempt:
    def __init__(self, desk: Desk, task: Task, rules: Rules, policy: CodingPolicy | None = None) -> None:
        self.desk, self.task, self.rules = desk, task, rules
        self._token, self._policy = task.holder, policy
        self.show: Callable[[str, Keyboard], None] | None = None

    @classmethod
    async def take(cls, desk: Desk, task_id: UUID, stage: Stage) -> Self | None:
        """Starts an attempt, which supersedes any earlier one. None if the task has left this stage."""
        async with desk.db.transaction() as tx:
            task = await tx.lock(Task, task_id)
            if task is None or task.stage is not stage:
                return None
            if task.holder:
                await tx.notify(task.id)
            task.holder = new_id()
            policy = await coding.policy(tx, task.repository_id)
            return cls(desk, task, policy.rules if policy else Rules(), policy)

    @cached_property
    def secrets(self) -> Secrets:
        return secrets_of(self.desk, self._policy)

    async def equip(self, folder: WorkFolder) -> None:
        """Gives the folder's jobs the policy's tools, services and variables."""
        try:
            folder.use(await fetch_toolchain(self.rules.tools, self.rules.environment, lambda _: None))
        except Problem as problem:
            raise Problem(f"{problem}\nAn admin can name other versions with /policy tools.") from None

    async def confirm(self, tx: Tx) -> Task:
        """The task, locked, if this attempt still holds it."""
        task = await tx.lock(Task, self.task.id)
        if task is None or task.holder != self._token:
            raise AttemptSuperseded
        self.task = task
        return task

    async def admit(self, tx: Tx, _: object = None) -> Task:
        """The check before each ledger effect: this attempt is current, and the requester has access."""
        task = await self.confirm(tx)
        await check_repository(tx, task.actor, task.repository_id)
        return task

    @contextlib.asynccontextmanager
    async def editing(self) -> AsyncIterator[tuple[Tx, Task]]:
        async with self.desk.db.transaction() as tx:
            yield tx, await self.confirm(tx)

    async def watch(self) -> NoReturn:
        """Raises as soon as this attempt is superseded, or the requester loses access."""
        await self.desk.db.keep_checking(self.task.id, self.admit, every=_CHECK_EVERY_SECONDS)

    async def step(self, text: str | None = None) -> None:
        """Shows the stage, and this among its recent steps, on the card."""
        async with self.editing() as (tx, task):
            if text:
                task.steps = (*task.steps, cut_line(text, 90))[-_RECENT_STEPS:]
            card = texts.card(task, await spent(tx, task.id))
        if self.show:
            self.show(card, tasks.card_buttons(task))

    async def move_on(self, tx: Tx) -> None:
        await tasks.move(self.desk, tx, self.task, self.task.next_stage())
