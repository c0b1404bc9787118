"""Pins a branch to one commit for a whole run, however often the branch moves meanwhile."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol
from uuid import UUID

from activities.desk import Desk
from activities.repositories.access import RepositoryAccess, access_repository
from activities.source.diff_sources import sources_of
from activities.tools.tool import ToolOutput
from infra.db import runs
from infra.source.refs import PULL, list_refs, split_ref
from infra.source.snapshot import Snapshot
from models.access import Actor
from models.chat.runs import Pin
from models.github.types import Scope
from models.source import Reading


class CitableCommit(Protocol):
    """One commit, as a source tool reads it."""

    @property
    def commit(self) -> str: ...

    @property
    def snapshot(self) -> Snapshot: ...

    def cite(self, reading: Reading) -> ToolOutput: ...


class SourceReader(Protocol):
    """A repository, as a source tool reads it: a mirror, or the checkout that `repodesk eval` runs in."""

    async def at(self, ref: str | None = None) -> CitableCommit: ...

    async def commit(self, ref: str | None = None) -> str: ...

    async def list_refs(self, containing: str) -> Reading: ...


@dataclass(frozen=True)
class PinnedCommit:
    reach: RepositoryAccess
    commit: str
    snapshot: Snapshot
    ref: str = ""  # as a citation names it

    def cite(self, reading: Reading) -> ToolOutput:
        return ToolOutput(reading.text, sources_of(reading, self.reach.info.html_url, self.commit, self.ref))


@dataclass(frozen=True)
class Reader:
    """Reads a repository whose access check has just passed. Outside a run, no commit stays pinned."""

    desk: Desk
    reach: RepositoryAccess
    run_id: UUID | None
    adds_pins: bool = True  # off for a glance at many repositories: each pin brings its AGENTS.md

    async def at(self, ref: str | None = None) -> PinnedCommit:
        commit = await self.commit(ref)
        snapshot = await self.desk.mirrors.snapshot(self.reach.mirror_key, self.reach.remote, commit)
        name = "".join(split_ref(ref or "")) or self.reach.remote.default_branch
        pull = PULL.fullmatch(name) or PULL.fullmatch(f"#{name}")
        return PinnedCommit(self.reach, commit, snapshot, f"#{pull[1]}" if pull else name)

    async def commit(self, ref: str | None = None) -> str:
        mirrors, key, remote = self.desk.mirrors, self.reach.mirror_key, self.reach.remote
        head = await self._pin("", lambda: mirrors.head(key, remote))
        if not (named := "".join(split_ref(ref or ""))):
            return head
        return await self._pin(named, lambda: mirrors.resolve(key, remote, named, head))

    async def list_refs(self, containing: str) -> Reading:
        return await list_refs(self.desk.mirrors.mirror(self.reach.mirror_key), self.reach.remote, containing)

    async def _pin(self, ref: str, find: Callable[[], Awaitable[str]]) -> str:
        if self.run_id is None:
            return await find()
        repository = self.reach.repository
        async with self.desk.db.transaction() as tx:
            if commit := await runs.pinned_commit(tx, self.run_id, repository.id, ref):
                return commit
        if not self.adds_pins:
            return await find()
        pin = Pin(
            workspace_id=repository.workspace_id,
            run_id=self.run_id,
            repository_id=repository.id,
            ref=ref,
            commit=await find(),
        )
        async with self.desk.db.transaction() as tx:
            await tx.insert_new(pin)
            # A call beside this one may have pinned it first.
            return await runs.pinned_commit(tx, self.run_id, repository.id, ref) or pin.commit


async def open_reader(desk: Desk, actor: Actor, name: str, run_id: UUID | None) -> Reader:
    return Reader(desk, await access_repository(desk, actor, name, scope=Scope.READ_CODE), run_id)
