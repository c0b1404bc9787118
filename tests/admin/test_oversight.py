import asyncio

import pytest

from demo.model import Say, Use
from demo.standin import Answer, HangUp
from tests.admin.client import operator, reply_to
from tests.install import REPO, eventually


@pytest.fixture
async def default(repodesk):
    return await (await operator(repodesk)).workspace()


async def latest(default, kind, seat):
    found = next(each for each in await default.items(f"/{kind}") if each["user_id"] == seat.user_id)
    return await default.get(f"/{kind}/{found['id']}")


async def test_an_operator_sees_a_runs_steps_but_its_text_only_from_a_group(repodesk, default):
    private = repodesk.member()
    in_group = repodesk.group.seat(repodesk.member().user_id, topic_id=4040)
    repodesk.model.on("overseen question", Use("list_files", repo=REPO), "Overseen answer.")
    for seat in (private, in_group):
        await reply_to(seat, "/ask overseen question")

    hidden, shown = await latest(default, "runs", private), await latest(default, "runs", in_group)

    assert "verseen" not in str(hidden)
    assert (shown["question"], shown["answer"]) == ("overseen question", "Overseen answer.")
    assert [use["tool"] for use in hidden["tools"]] == ["list_files"]
    assert [effect["kind"] for effect in hidden["effects"]] == ["model_call", "model_call", "telegram_send"]


async def test_a_run_that_an_operator_cancels_ends_with_a_notice(repodesk, default):
    member = repodesk.member()
    repodesk.model.on("endless question", Say("Never finished.", gate=asyncio.Event()))
    member.say("endless question")
    await eventually(lambda: any(call.paused for call in repodesk.model.calls_about("endless question")))
    (run,) = await default.items("/runs", state="running", user_id=member.user_id)

    assert (await default.post(f"/runs/{run['id']}/cancel"))["state"] == "cancelled"

    assert (await member.next_message()).text == "An operator stopped this request."
    assert (await default.send("POST", f"/runs/{run['id']}/cancel")).status == 409
    assert [entry["action"] for entry in await default.items("/audit", subject_id=run["id"])] == [
        "run.cancelled"
    ]


async def test_a_proposal_that_an_operator_rejects_cannot_be_approved(repodesk, default):
    member = repodesk.member()
    card = await repodesk.proposal(member, "A private proposal")
    approval = await latest(default, "approvals", member)

    await default.post(f"/approvals/{approval['id']}/reject")

    assert "private proposal" not in str(approval)
    await repodesk.telegram.until(lambda: "Rejected" in card.text)
    assert not card.buttons
    assert (await default.send("POST", f"/approvals/{approval['id']}/reject")).status == 409


async def test_resolving_an_uncertain_write_closes_its_card_and_repeats_nothing(repodesk, default):
    members = {happened: repodesk.member() for happened in (True, False)}
    cards = {
        happened: await repodesk.proposal(members[happened], f"Doubt {happened}") for happened in members
    }
    repodesk.github.inject("list_issues", Answer(503, times=1000))
    for happened, member in members.items():
        lost = repodesk.github.inject("create_issue", Answer(502, after=happened))
        await member.tap(cards[happened], "Approve")
        await lost.reached.wait()

    for happened, state, ending in ((True, "succeeded", "and done."), (False, "rejected", "not be done.")):
        doubt = await members[happened].next_message()
        approval = await latest(default, "approvals", members[happened])
        (effect,) = [
            e for e in await default.items("/effects", state="unknown") if e["subject_id"] == approval["id"]
        ]
        path, finding = (
            f"/effects/{effect['id']}/resolve",
            {"happened": happened, "note": "Looked at GitHub."},
        )

        assert (await default.post(path, finding))["state"] == state

        assert (await members[happened].tap(doubt, "Check again")).endswith(ending)
        assert (await default.send("POST", path, finding)).status == 409
        (entry,) = await default.items("/audit", subject_id=effect["id"])
        assert entry["detail"].items() >= finding.items()
    assert [issue.title for issue in repodesk.repo.issues if issue.title.startswith("Doubt ")] == [
        "Doubt True"
    ]


async def test_an_uncertain_model_call_is_not_resolved_apart_from_its_charge(repodesk, default):
    member = repodesk.member()
    repodesk.model.inject("chat", HangUp(when=lambda body: "lost on the way" in str(body)))
    await reply_to(member, "lost on the way")
    effect = (await latest(default, "runs", member))["effects"][0]

    refused = await default.send("POST", f"/effects/{effect['id']}/resolve", {"happened": True})

    assert effect["state"] == "unknown"
    assert (refused.status, "charge" in refused.body["detail"]) == (409, True)


async def test_a_parked_update_is_answered_once_after_a_retry_or_forgotten(repodesk):
    api, retried, dropped = await operator(repodesk), repodesk.member(), repodesk.member()
    repodesk.model.on("jinxed", "Answered after all.")
    await repodesk.sql("ALTER TABLE messages ADD CONSTRAINT jinx CHECK (text NOT LIKE 'jinxed%') NOT VALID")
    try:
        update_ids = [seat.say(f"jinxed {seat.user_id}").update_id for seat in (retried, dropped)]
        for seat in (retried, dropped):
            assert "set aside" in (await seat.next_message()).text
    finally:
        await repodesk.sql("ALTER TABLE messages DROP CONSTRAINT jinx")
    parked = {each["update_id"]: each for each in await api.items("/deployment/parked-updates")}
    first, second = (f"/deployment/parked-updates/{parked[update_id]['id']}" for update_id in update_ids)

    await api.post(f"{first}/retry")
    await api.delete(second)

    assert "jinxed" not in str(parked)
    assert (await retried.next_message()).text == "Answered after all."
    assert (await api.send("POST", f"{first}/retry")).status == 404
    assert f"jinxed {dropped.user_id}" not in await repodesk.dump()
