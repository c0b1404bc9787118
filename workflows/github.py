"""GitHub's three workflows: signing a person in, syncing their repositories, and handling events."""

from functools import partial

from temporalio import workflow

from activities.github.events import GitHubEventActivities
from activities.github.sign_in import SignInActivities
from activities.github.sync import SyncActivities
from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, step


@workflow.defn(name=JobKind.GITHUB_SIGN_IN)
class SignInWorkflow(Nudgeable):
    """Runs until a person enters their code on GitHub, declines, or lets it expire."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        ask = partial(step, SignInActivities.advance_github_sign_in, ref, "Ask GitHub about the sign-in")
        await self.run_until_idle(ref, ask, "Wait for the code to be entered", patch=None)


@workflow.defn(name=JobKind.GITHUB_SYNC)
class SyncWorkflow(Nudgeable):
    """Runs until GitHub has said which repositories a person can access."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        sync = partial(step, SyncActivities.sync_github_identity, ref, "List the person's repositories")
        await self.run_until_idle(ref, sync, "Wait for GitHub", patch=None)


@workflow.defn(name=JobKind.GITHUB_REPOSITORY)
class RepositoryWorkflow(Nudgeable):
    """Runs until a repository's row is current and its queued events have been handled."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        handle = partial(step, GitHubEventActivities.hear_github_news, ref, "Handle the repository's events")
        await self.run_until_idle(ref, handle, "Wait for GitHub", patch=None)
