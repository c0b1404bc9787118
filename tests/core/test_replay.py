import pytest
from temporalio import workflow
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from cli.service import WORKFLOWS
from infra.temporal.client import CONVERTER
from models.jobs import JobKind
from tests.recorded import FOLDER, workflow_of

HISTORIES = [WorkflowHistory.from_json(file.stem, file.read_text()) for file in sorted(FOLDER.glob("*.json"))]


async def test_every_recorded_history_replays_in_the_sandbox():
    async def each():
        for history in HISTORIES:
            yield history

    sandbox = SandboxedWorkflowRunner(
        restrictions=SandboxRestrictions.default.with_passthrough_modules("activities", "models")
    )
    replayer = Replayer(workflows=WORKFLOWS, data_converter=CONVERTER, workflow_runner=sandbox)

    assert not (await replayer.replay_workflows(each(), raise_on_replay_failure=False)).replay_failures


def test_every_workflow_has_a_recorded_history():
    assert len(WORKFLOWS) == len(JobKind)
    assert set(map(workflow_of, HISTORIES)) == set(JobKind)


@workflow.defn(name="chat")
class ChatThatSleepsFirst:
    @workflow.run
    async def run(self, ref) -> None:
        await workflow.sleep(1)


async def test_a_change_that_would_break_a_running_workflow_is_caught():
    replayer = Replayer(workflows=[ChatThatSleepsFirst], workflow_runner=UnsandboxedWorkflowRunner())

    with pytest.raises(workflow.NondeterminismError):
        await replayer.replay_workflow(
            next(history for history in HISTORIES if workflow_of(history) == "chat")
        )
