"""What an operator can see and do in Temporal, with the real product behind it."""

import asyncio
import contextlib

import pytest
from temporalio.api.enums.v1 import EventType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import WorkflowExecutionStatus
from temporalio.service import RPCError

from demo.model import Say, Use
from demo.standin import Answer, Hold
from infra.temporal.client import OUTCOME
from models.jobs import workflow_id
from tests.admin.client import operator, reply_to
from tests.automations.desk import automate, fire
from tests.install import OWNER, REPO, eventually
from tests.recorded import step_in


async def workflow_of(install, temporal, kind, table, seat):
    """The workflow about this person's newest row in the table."""
    query = f"SELECT id FROM {table} WHERE user_id = $1 ORDER BY id DESC LIMIT 1"
    ((row_id,),) = await eventually(lambda: install.sql(query, seat.user_id))
    return temporal.get_workflow_handle(workflow_id(kind, row_id))


async def closed(handle):
    async def description():
        with contextlib.suppress(RPCError):  # it may not have been started yet
            return (found := await handle.describe()).close_time and found

    return await eventually(description)


async def swept(install, handle):
    """Waits until the sweep has found the job finished."""

    async def is_gone():
        due = "UPDATE jobs SET check_at = least(check_at, now()) WHERE id = $1 RETURNING id"
        return not await install.sql(due, handle.id)

    await eventually(is_gone)


async def test_work_is_found_by_its_kind_workspace_and_outcome(repodesk, temporal):
    answered, failed, reminded = repodesk.member(), repodesk.member(), repodesk.member()
    repodesk.model.on("half of it", Say("Half", cut=True))
    await asyncio.gather(reply_to(answered, "hello"), reply_to(failed, "half of it"))
    await reply_to(answered, "/recap")
    await fire(repodesk, await automate(repodesk, reminded, task="reminder", text="Water the plants"))
    workspace = (await (await operator(repodesk)).workspace()).id

    for kind, outcome, *subject in [
        ("question", "answered", "chat", "runs", answered),
        ("question", "notice", "chat", "runs", failed),
        ("recap", "delivered", "occurrence", "occurrences", answered),
        ("reminder", "delivered", "occurrence", "occurrences", reminded),
        ("approval", "done", "approval", "approvals", reminded),
    ]:
        wanted = await workflow_of(repodesk, temporal, *subject)
        query = f"Workspace='{workspace}' AND WorkKind='{kind}' AND WorkOutcome='{outcome}'"

        async def is_listed(query=query, wanted=wanted):
            return wanted.id in [each.id async for each in temporal.list_workflows(query)]

        await eventually(is_listed)


async def test_an_approval_shows_its_step_links_to_its_page_and_is_not_run_again(repodesk, temporal):
    member = repodesk.member()
    card = await repodesk.proposal(member, "Readable")
    approval = await workflow_of(repodesk, temporal, "approval", "approvals", member)

    async def is_waiting():
        return "Wait for approval" in (await approval.query("__temporal_workflow_metadata")).current_details

    await eventually(is_waiting)
    first = await approval.describe()
    link = (await first.static_details()).removeprefix(f"[Open in RepoDesk]({repodesk.url}/admin")[:-1]
    assert (await (await operator(repodesk)).get(link))["state"] == "pending"

    await member.tap(card, "Approve")

    await closed(approval)
    await swept(repodesk, approval)
    assert (await approval.describe()).run_id == first.run_id


async def test_every_step_and_timer_has_a_summary(repodesk):
    member = repodesk.member()
    await member.tap(await repodesk.proposal(member, "Summarized"), "Reject")
    await repodesk.idle()

    events = [event for history in await repodesk.histories() for event in history.events]
    shown = [
        each for each in events if step_in(each) or each.event_type == EventType.EVENT_TYPE_TIMER_STARTED
    ]
    summaries = {event.user_metadata.summary.data.decode().strip('"') for event in shown}
    assert {"Call the model", "Run the tools", "Send to Telegram", "Wait for approval"} <= summaries
    assert "" not in summaries


@pytest.mark.slow
async def test_cancel_in_temporal_stops_a_request_and_tells_its_sender(repodesk, temporal):
    member = repodesk.member()
    repodesk.model.on("never mind", Say("Too late.", gate=asyncio.Event()))
    member.say("never mind")
    await eventually(lambda: repodesk.model.calls_about("never mind"))
    chat = await workflow_of(repodesk, temporal, "chat", "runs", member)

    await chat.cancel()

    assert (await member.next_message(60)).text == "An operator stopped this request."
    ended = await closed(chat)
    assert (ended.status, ended.typed_search_attributes[OUTCOME]) == (
        WorkflowExecutionStatus.CANCELED,
        "cancelled",
    )
    await swept(repodesk, chat)
    assert (await chat.describe()).run_id == ended.run_id
    assert len(member.bot_messages) == len(repodesk.model.calls_about("never mind")) == 1


async def test_cancel_in_temporal_withdraws_a_proposal(repodesk, temporal):
    member = repodesk.member()
    card = await repodesk.proposal(member, "Withdrawn")

    await (await workflow_of(repodesk, temporal, "approval", "approvals", member)).cancel()

    assert (await member.next_message()).text == "An operator stopped this proposal."
    assert card.text.endswith("Withdrawn by an operator. Nothing was done.") and not card.buttons


async def test_a_workflow_that_keeps_failing_is_parked_and_a_tap_tries_it_again(repodesk, temporal):
    member = repodesk.member()
    card = await repodesk.proposal(member, "Keeps failing")
    approval = await workflow_of(repodesk, temporal, "approval", "approvals", member)
    await repodesk.sql("UPDATE jobs SET failures = 3 WHERE id = $1", approval.id)

    async def is_parked():
        with contextlib.suppress(RPCError):
            await approval.terminate()
        return (
            await repodesk.sql(
                "UPDATE jobs SET check_at = now() WHERE id = $1 RETURNING parked_at", approval.id
            )
        )[0][0]

    await eventually(is_parked)

    assert "is stuck" in (await member.next_message()).text
    assert (await approval.describe()).status is WorkflowExecutionStatus.TERMINATED
    await member.tap(card, "Approve")
    assert (await member.next_message()).links


async def test_only_the_person_who_asked_can_have_an_outcome_checked_again(repodesk):
    asker, colleague = (repodesk.group.seat(each, topic_id=72) for each in (repodesk.member().user_id, OWNER))
    card = await repodesk.proposal(asker, "Unconfirmed")
    repodesk.github.inject("create_issue", Answer(502))
    await asker.tap(card, "Approve")
    await repodesk.sql(
        "UPDATE approvals SET decided_at = now() - interval '1 minute' WHERE user_id = $1", asker.user_id
    )
    notice = await asker.next_message()

    assert await colleague.tap(notice, "Check again") == "Only the person who asked can decide this."
    assert await asker.tap(notice, "Check again") == "Checking again."


async def test_a_run_that_was_stopped_posts_no_card(repodesk):
    member, stop = (
        repodesk.member(),
        "UPDATE runs SET state = 'cancelled', ended_at = now() WHERE user_id = $1",
    )
    reading = repodesk.github.inject("get_issue", Hold())
    issue = repodesk.repo.open_issue("To comment on")
    repodesk.model.on("comment late", Use("propose_comment", repo=REPO, number=issue.number, body="Late."))
    member.say("comment late")
    await reading.reached.wait()

    await repodesk.sql(stop, member.user_id)  # a Stop whose notification has not reached the tool yet
    reading.released.set()

    await eventually(lambda: repodesk.sql("SELECT FROM tool_results WHERE tool = 'propose_comment'"))
    assert not await repodesk.sql("SELECT FROM approvals WHERE user_id = $1", member.user_id)


@pytest.mark.slow
async def test_work_goes_on_in_a_namespace_that_lacks_the_newer_search_attributes(install, temporal):
    """As on Temporal Cloud, where RepoDesk cannot add them."""
    namespace = install.env["TEMPORAL_TASK_QUEUE"]
    await install.run("migrate")
    await temporal.workflow_service.register_namespace(
        RegisterNamespaceRequest(namespace=namespace, workflow_execution_retention_period={"seconds": 86_400})
    )

    async def add_workspace_attribute():
        request = AddSearchAttributesRequest(namespace=namespace, search_attributes={"Workspace": 2})
        with contextlib.suppress(RPCError):  # a new namespace takes a moment to be known
            return await temporal.operator_service.add_search_attributes(request) is not None

    await eventually(add_workspace_attribute)
    await asyncio.gather(*(install.start(part, TEMPORAL_NAMESPACE=namespace) for part in ("api", "worker")))
    install.model.on("still there", "Still here.")

    assert await reply_to(install.member(), "still there") == "Still here."
    assert "search_attributes_missing" in install.output
