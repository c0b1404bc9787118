"""The workflow that readiness checks and `doctor` run."""

from temporalio import workflow

from models.jobs import JobKind


@workflow.defn(name=JobKind.PROBE)
class ProbeWorkflow:
    """Does nothing. That it completes proves that Temporal stores workflows and that a worker runs them."""

    @workflow.run
    async def run(self) -> None:
        pass
