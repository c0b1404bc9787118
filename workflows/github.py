"""GitHub's three waits. Each takes a step, naps for as long as the step says, and ends when it says None."""

from collections.abc import Awaitable, Callable
from typing import Any

from temporalio import workflow

from activities.github.events import GitHubEventActivities
from activities.github.sign_in import SignInActivities
from activities.github.sync import SyncActivities
from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, renew_if_long, step


class _Patient(Nudgeable):
    async def finish(self, advance: Callable[[Any, Ref], Awaitable[float | None]], ref: Ref) -> None:
        """A nudge during the last step has it taken once more."""
        while (pause := await step(advance, ref)) is not None or self.nudged:
            await self.nap(pause or 0)
            renew_if_long(ref)


@workflow.defn(name=JobKind.GITHUB_SIGN_IN)
class SignInWorkflow(_Patient):
    """Until a person enters their code on GitHub, declines, or lets it expire."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.finish(SignInActivities.advance_github_sign_in, ref)


@workflow.defn(name=JobKind.GITHUB_SYNC)
class SyncWorkflow(_Patient):
    """Until GitHub has said which repositories a person reaches."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.finish(SyncActivities.sync_github_identity, ref)


@workflow.defn(name=JobKind.GITHUB_REPOSITORY)
class RepositoryWorkflow(_Patient):
    """Until a repository's row is current and its events have been heard."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.finish(GitHubEventActivities.hear_github_news, ref)
