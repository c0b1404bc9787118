"""A run reads one commit of each repository, however often the branch moves meanwhile."""

from dataclasses import dataclass

from activities.repositories.reach import Reach, access_repository
from activities.tools.tool import ToolOutput, ToolUse
from infra.db import runs
from infra.source.mirrors import Snapshot
from models.citations import Source
from models.runs import Pin
from models.source import Reading


@dataclass(frozen=True)
class Pinned:
    reach: Reach
    commit: str
    snapshot: Snapshot

    def cite(self, reading: Reading) -> ToolOutput:
        url = self.reach.info.html_url
        sources = (
            Source(repository_url=url, commit=self.commit, path=span.path, start=span.start, end=span.end)
            for span in reading.spans
        )
        return ToolOutput(reading.text, tuple(sources))


async def open_pinned(use: ToolUse, name: str) -> Pinned:
    reach = await access_repository(use.desk, use.run.actor, name)
    commit = await _pin(use, reach)
    return Pinned(reach, commit, await use.desk.mirrors.snapshot(reach.mirror_key, reach.remote, commit))


async def _pin(use: ToolUse, reach: Reach) -> str:
    run, repository_id = use.run, reach.repository.id
    async with use.desk.db.transaction() as tx:
        if commit := await runs.pinned_commit(tx, run.id, repository_id):
            return commit
    head = await use.desk.mirrors.head(reach.mirror_key, reach.remote)
    async with use.desk.db.transaction() as tx:
        await tx.insert_new(
            Pin(workspace_id=run.workspace_id, run_id=run.id, repository_id=repository_id, commit=head)
        )
        return (
            await runs.pinned_commit(tx, run.id, repository_id) or head
        )  # a call beside this one may have won
