import asyncio
import signal

import pytest
from temporalio.client import Client

from demo.model import Say
from demo.standin import Hold
from infra.db import pacing
from infra.db.database import is_outage, open_database
from infra.embedded.supervision import free_port
from models.delivery.pacing import Limits
from tests.install import eventually


async def test_after_sigkill_nothing_happens_twice_and_everyone_is_told(install):
    """One crash catches four people at different moments, since recovering from it takes ten seconds."""
    telegram, github, model = install.telegram, install.github, install.model
    thinking, reading, approving, undecided, latecomer = (install.member() for _ in range(5))
    model.on("mid-stream", Say("An answer that the crash cuts.", gate=asyncio.Event()))
    model.on("mid-send", "It did arrive.")
    model.on("while down", lambda call: f"Answer {call.question[-1]}")
    first = await install.start()
    approved_card = await install.proposal(approving, "Mid-write")
    waiting_card = await install.proposal(undecided, "After the restart")
    send = telegram.inject(
        "sendMessage", Hold(after=True, when=lambda sent: sent["chat_id"] == reading.chat_id)
    )
    write = github.inject("create_issue", Hold(after=True))
    thinking.say("mid-stream")
    answered = reading.say("mid-send")
    await approving.tap(approved_card, "Approve")
    await asyncio.gather(send.reached.wait(), write.reached.wait())
    await eventually(lambda: any(call.paused for call in model.calls))
    await telegram.until(lambda: "Approved." in approved_card.text)

    await first.kill()
    telegram.redeliver(answered.update_id)
    for number in "123":
        latecomer.say(f"while down {number}")
    await install.start()

    interrupted = await thinking.next_message()
    assert "interrupted" in interrupted.text
    assert interrupted.buttons == ["Retry"]
    assert (await reading.next_message()).text == "It did arrive."
    assert (await reading.next_message()).buttons == ["Send again"]
    assert (await approving.next_message()).links == [install.repo.issues[0].html_url]
    assert await undecided.tap(waiting_card, "Approve") == "Approved."
    assert (await undecided.next_message()).links == [install.repo.issues[1].html_url]
    assert [(await latecomer.next_message()).text for _ in "123"] == ["Answer 1", "Answer 2", "Answer 3"]
    await install.idle()
    assert [issue.title for issue in install.repo.issues] == ["Mid-write", "After the restart"]
    assert [len(model.calls_about(words)) for words in ("mid-stream", "mid-send")] == [1, 1]
    assert [len(member.bot_messages) for member in (thinking, reading, latecomer)] == [1, 2, 3]


@pytest.mark.slow
async def test_a_frozen_worker_that_wakes_up_late_says_nothing(install):
    gate = asyncio.Event()
    install.model.on("freeze", Say("A late answer.", gate=gate))
    assert (await install.run("migrate")).code == 0
    frozen = await install.start("worker")
    await install.start("api")
    install.owner.say("freeze")
    await eventually(lambda: any(call.paused for call in install.model.calls))

    frozen.signal(signal.SIGSTOP)
    await install.start("worker")
    assert "interrupted" in (await install.owner.next_message()).text
    gate.set()
    frozen.signal(signal.SIGCONT)
    await frozen.stop()

    assert len(install.owner.bot_messages) == 1
    assert len(install.model.calls) == 1
    assert not await install.sql("SELECT FROM effects WHERE sealed_result IS NOT NULL")


async def test_a_worker_that_freezes_while_it_books_a_send_does_not_silence_the_bot(repodesk):
    member = repodesk.member()
    async with open_database(repodesk.database_url) as db:
        with pytest.raises(Exception) as ended:
            async with db.transaction() as frozen:
                await pacing.book_message(
                    frozen, 1, Limits(bot_interval=0, chat_interval=0, group_per_minute=0)
                )

                member.say("/repos")

                assert "I can read" in (await member.next_message()).text
    assert is_outage(ended.value)
    assert len(member.bot_messages) == 1


@pytest.mark.slow
async def test_a_request_whose_workflow_temporal_lost_is_still_answered(install):
    install.model.on("lost", "Found again.")
    await install.run("migrate")
    api = await install.start("api")
    await install.telegram.confirmed(install.owner.say("lost").update_id)
    assert await install.get("/readyz") == (503, {"database": True, "temporal": True, "worker": False})
    ((job,),) = await install.sql("SELECT id FROM jobs WHERE workflow = 'chat'")
    await eventually(install.histories)
    await (await Client.connect(install.env["TEMPORAL_ADDRESS"])).get_workflow_handle(job).terminate()

    await install.start("worker", API_PORT=free_port())

    assert (await install.owner.next_message()).text == "Found again."
    assert (await api.stop()).code == 0


async def test_sigterm_lets_a_running_request_finish(install):
    gate = asyncio.Event()
    install.model.on("nearly done", Say("Just in time.", gate=gate))
    process = await install.start()
    install.owner.say("nearly done")
    await eventually(lambda: any(call.paused for call in install.model.calls))

    process.signal(signal.SIGTERM)
    await asyncio.sleep(0.5)
    gate.set()

    assert (await process.ended()).code == 0
    await install.start()
    assert (await install.owner.next_message()).text == "Just in time."


@pytest.mark.slow
async def test_a_stop_does_not_wait_for_an_endless_answer_and_the_next_start_admits_it(install):
    member, process = install.member(), await install.start()
    install.model.on("endless", Say("Never finished.", gate=asyncio.Event()))
    member.say("endless")
    await eventually(lambda: any(call.paused for call in install.model.calls))

    assert (await process.stop()).code == 0
    await install.start()

    notice = await member.next_message()
    assert "Retry" in notice.buttons
    assert "fault on my side" not in notice.text
    assert len(install.model.calls) == 1
