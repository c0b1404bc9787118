"""Makes a running workflow's history large, as months of waiting and nudges would."""

from temporalio.client import Client, WorkflowExecutionStatus

from models.jobs import workflow_id


async def weigh_down(install, workflow, subject_id):
    """Returns a check of whether that run has since continued as new."""
    client = await Client.connect(install.env["TEMPORAL_ADDRESS"])
    name = workflow_id(workflow, subject_id)
    run = client.get_workflow_handle(name, run_id=(await client.get_workflow_handle(name).describe()).run_id)
    for _ in range(10):  # Temporal suggests a fresh start at 4 MB
        await run.signal("ballast", b"x" * 500_000)

    async def was_renewed():
        return (await run.describe()).status is WorkflowExecutionStatus.CONTINUED_AS_NEW

    return was_renewed
