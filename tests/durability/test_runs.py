"""What a run paid for is used, and what it was told in confidence is dropped, at awkward moments too."""

import asyncio

import pytest
from temporalio.client import Client

from demo.model import Say
from models.chat.citations import link_citations
from tests.durability.triggers import Moment, effects_of, failing, holding
from tests.install import eventually


async def test_an_answer_that_was_paid_for_is_given_even_after_the_deadline(repodesk):
    member = repodesk.member()
    repodesk.model.on("paid in time", "Worth the wait.")
    own = effects_of(member, "model_call", "effects")

    async with failing(repodesk, "INSERT ON messages", "NEW.text = 'Worth the wait.'"):
        member.say("paid in time")
        await eventually(lambda: repodesk.sql(f"SELECT FROM effects WHERE state = 'succeeded' AND {own}"))
        await repodesk.sql("UPDATE runs SET deadline = created_at WHERE user_id = $1", member.user_id)

    assert (await member.next_message()).text == "Worth the wait."
    assert len(repodesk.model.calls_about("paid in time")) == 1


async def test_a_stream_goes_on_when_temporal_gives_up_on_its_activity(repodesk):
    member, gate = repodesk.member(), asyncio.Event()
    repodesk.model.on("given up on", Say("Still here.", gate=gate))
    member.say("given up on")
    await eventually(lambda: any(call.paused for call in repodesk.model.calls_about("given up on")))
    ((run_id,),) = await repodesk.sql("SELECT id FROM runs WHERE user_id = $1", member.user_id)
    temporal = await Client.connect(repodesk.env["TEMPORAL_ADDRESS"])

    await temporal.get_workflow_handle(f"chat-{run_id}").terminate()
    await eventually(
        lambda: any(str(run_id) in line and "outlasts" in line for line in repodesk.output.splitlines())
    )
    gate.set()

    assert (await member.next_message()).text == "Still here."
    assert len(repodesk.model.calls_about("given up on")) == 1


async def test_a_call_reserved_during_a_stop_keeps_no_content(repodesk):
    member = repodesk.member()
    repodesk.model.on("stopped at once", "Too late.")

    async with holding(repodesk, Moment.AFTER_RESERVING, [effects_of(member, "model_call")]) as caught:
        member.say("stopped at once")
        await caught()
        member.say("/cancel")
        assert (await member.next_message()).text == "Stopped."

    own = effects_of(member, "model_call", "effects")
    await eventually(
        lambda: repodesk.sql(f"SELECT FROM effects WHERE forgotten AND sealed_result IS NULL AND {own}")
    )
    assert len(member.bot_messages) == 1


@pytest.mark.parametrize(
    "link",
    [
        "[ci.example.com:8443](https://ci.example.com:8443/job/7)",
        "[http://example.com:81](http://example.com:81)",
    ],
)
def test_a_link_to_a_host_and_port_is_no_citation(link):
    assert link_citations(link, []) == link
