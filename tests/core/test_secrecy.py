import asyncio

from demo.model import Say, Use
from demo.standin import Answer
from tests.install import REPO, eventually


async def test_temporal_and_the_logs_see_no_text_and_no_secret(install):
    model, member = install.model, install.member()
    read = Use("read_file", repo=REPO, path="shop/login.py")
    model.on("zebra-question", Say(uses=[read], reasoning="zebra-reasoning"), "zebra-answer")
    await install.start()

    member.say("zebra-question")
    await member.next_message()
    await member.tap(await install.proposal(member, "zebra-title", "zebra-body"), "Approve")
    await member.next_message()
    model.inject("chat", Answer(500, {"error": {"message": "zebra-error"}}))
    member.say("zebra-failure")
    await member.next_message()
    # An exception that quotes the answer, raised inside an activity.
    await install.sql("ALTER TABLE deliveries ADD CHECK (text NOT LIKE '%zebra-poison%')")
    model.on("poison", "zebra-poison")
    member.say("poison")
    assert "fault on my side" in (await member.next_message()).text

    histories = await install.histories()
    recorded = b"".join(event.SerializeToString() for history in histories for event in history.events)
    assert b"IntegrityError" in recorded
    assert {"chat", "approval", "delivery"} <= {history.workflow_id.split("-")[0] for history in histories}
    for secret in ("zebra", "sign_in", install.telegram.token, install.github.token, model.api_key):
        assert secret.encode() not in recorded
        assert secret not in install.output
    on_disk = b"".join(path.read_bytes() for path in install.home.rglob("*") if path.is_file())
    assert install.github.token.encode() not in on_disk


async def test_reasoning_is_encrypted_while_the_run_lasts_and_gone_when_it_ends(repodesk):
    gate = asyncio.Event()
    look = Say(uses=[Use("list_files", repo=REPO)], reasoning="okapi-reasoning")
    repodesk.model.on("reason about it", look, Say("Thought it over.", gate=gate))
    member = repodesk.member()
    sealed = """
        SELECT FROM effects JOIN runs ON runs.id = subject_id WHERE user_id = $1 AND sealed_result IS NOT NULL
    """

    member.say("reason about it")

    await eventually(lambda: any(call.paused for call in repodesk.model.calls_about("reason about it")))
    assert b"okapi-reasoning" in repodesk.model.calls_about("reason about it")[-1].raw
    assert await repodesk.sql(sealed, member.user_id)
    dump = await repodesk.dump()
    assert "okapi" not in dump
    assert b"okapi".hex() not in dump
    gate.set()
    await member.next_message()
    assert not await repodesk.sql(sealed, member.user_id)
