import asyncio
import re

import pytest

from demo.model import Say, Use
from tests.install import REPO, STRANGER, eventually


async def test_a_member_gets_an_answer_that_cites_the_commit_it_read(repodesk):
    repodesk.model.on(
        "how is tax added",
        [Use("search_code", repo=REPO, query="TAX_RATE"), Use("list_files", repo=REPO, path="shop")],
        Use("read_file", repo=REPO, path="shop/cart.py", start_line=4, end_line=6),
        "It is **multiplied in** at `shop/cart.py:5-6`, not at shop/login.py:1.",
    )
    member = repodesk.member()

    member.say("how is tax added?")

    answer = await member.next_message()
    assert answer.text == "It is multiplied in at shop/cart.py:5-6, not at shop/login.py:1."
    assert answer.links == [f"https://github.com/{REPO}/blob/{repodesk.repo.head}/shop/cart.py#L5-L6"]
    found, listed, read = repodesk.model.calls_about("how is tax added")[-1].tool_results
    assert "shop/cart.py:1: TAX_RATE = 0.2" in found
    assert "login.py" in listed
    assert "6|     return net * (1 + TAX_RATE)" in read


async def test_a_run_reads_one_commit_even_if_the_branch_moves(repodesk):
    before = repodesk.repo.commit({"NOTES.txt": "first\n"})
    member = repodesk.member()

    async def has_fetched():
        repodesk.model.on("any notes", Use("read_file", repo=REPO, path="NOTES.txt"), "Looked.")
        member.say("any notes?")
        await member.next_message()
        return "first" in repodesk.model.calls_about("any notes")[-1].tool_results[0]

    await eventually(has_fetched)

    def push_then_read_again(call):
        repodesk.repo.commit({"NOTES.txt": "second\n"})
        return Use("read_file", repo=REPO, path="NOTES.txt")

    read = Use("read_file", repo=REPO, path="NOTES.txt")
    repodesk.model.on("read it twice", read, push_then_read_again, "See NOTES.txt:1")
    member.say("read it twice")

    assert (await member.next_message()).links == [f"https://github.com/{REPO}/blob/{before}/NOTES.txt#L1"]
    assert all("first" in text for text in repodesk.model.calls_about("read it twice")[-1].tool_results)


async def test_a_tool_that_is_misused_tells_the_model_and_the_run_goes_on(repodesk):
    repodesk.model.on(
        "misuse the tools",
        [
            Use("read_file", repo="someone/else", path="README.md"),
            Use("read_file", repo=REPO, path="../../etc/passwd"),
            Use("read_file", repo=REPO),
            Use.raw("search_code", '{"repo": '),
            Use("drop_tables"),
            Use("read_file", repo=f"https://github.com/{REPO.upper()}.git", path="README.md"),
        ],
        "Done.",
    )
    member = repodesk.member()

    member.say("misuse the tools")

    assert (await member.next_message()).text == "Done."
    *refused, read = repodesk.model.calls_about("misuse the tools")[-1].tool_results
    assert all(text.startswith("Error: ") for text in refused)
    assert REPO in refused[0]
    assert "path: Field required" in refused[2]
    assert "A small shop." in read


@pytest.mark.slow
async def test_the_number_of_steps_has_no_cap(repodesk):
    repodesk.model.on(
        "keep looking",
        lambda call: Use("search_code", repo=REPO, query=f"word{call.step}") if call.step < 30 else "Found.",
    )
    member = repodesk.member()

    member.say("keep looking")

    assert (await member.next_message()).text == "Found."


async def test_earlier_turns_are_the_context_of_the_next(repodesk):
    repodesk.model.on("name a colour", "Vermilion.")
    repodesk.model.on("and another", "Teal.")
    member = repodesk.member()

    member.say("name a colour")
    member.say("and another", reply_to=await member.next_message())

    assert (await member.next_message()).text == "Teal."
    turns = repodesk.model.calls_about("and another")[0].turns
    assert [turn.role for turn in turns] == ["system", "user", "assistant", "user"]
    assert turns[2].text == "Vermilion."


async def test_one_persons_requests_go_in_order_while_another_is_not_kept_waiting(repodesk):
    gate = asyncio.Event()
    repodesk.model.on("the slow one", Say("First answer.", gate=gate))
    repodesk.model.on("the quick one", "Second answer.")
    repodesk.model.on("meanwhile", "Not kept waiting.")
    member, other = repodesk.member(), repodesk.member()

    member.say("the slow one")
    member.say("the quick one")
    other.say("meanwhile")

    assert (await other.next_message()).text == "Not kept waiting."
    assert not repodesk.model.calls_about("the quick one")
    gate.set()
    assert [(await member.next_message()).text for _ in range(2)] == ["First answer.", "Second answer."]


async def test_an_update_that_arrives_twice_is_answered_once(repodesk):
    repodesk.model.on("say it once", "Once.")
    member = repodesk.member()
    question = member.say("say it once")
    await member.next_message()

    repodesk.telegram.redeliver(question.update_id)
    member.say("/status")

    assert (await member.next_message()).text == "Nothing is running or waiting."
    assert len(repodesk.model.calls_about("say it once")) == 1


async def test_a_stranger_learns_their_id_and_costs_no_model_call(repodesk):
    stranger = repodesk.telegram.private(STRANGER)

    stranger.say("what is in your repositories?")
    stranger.say("/repos")

    first, second = await stranger.next_message(), await stranger.next_message()
    assert str(STRANGER) in first.text
    assert "TELEGRAM_ALLOWED_USERS" in first.text
    assert second.text == first.text
    assert not repodesk.model.calls_about("what is in your repositories")


async def test_an_unknown_update_is_ignored_and_a_broken_one_is_parked(repodesk):
    repodesk.telegram.push({"something_new": {"id": 1}})
    broken = repodesk.telegram.push({"message": {"message_id": "?", "chat": []}})
    member = repodesk.member()

    member.say("/repos")

    assert REPO in (await member.next_message()).text
    parked = await repodesk.sql(
        "SELECT update_id FROM updates WHERE state = 'parked' AND update_id >= $1", broken - 1
    )
    assert [row["update_id"] for row in parked] == [broken]


async def test_text_that_postgresql_cannot_hold_does_not_stop_a_request(repodesk):
    repodesk.model.on("odd bytes", Use("list_files", repo=REPO, path="\0"), "NUL \0 is fine.")
    member = repodesk.member()

    member.say("odd bytes \0 here")

    assert (await member.next_message()).text == "NUL  is fine."


async def test_help_lists_commands_that_are_in_the_menu(repodesk):
    member = repodesk.member()

    member.say("/start")
    member.say("/HELP")
    member.say("/nonsense")

    assert "/help" in (await member.next_message()).text
    listed = (await member.next_message()).text
    menu = [entry["command"] for entry in repodesk.telegram.calls_to("setMyCommands")[-1].payload["commands"]]
    assert {"start", "help", "ask", "status", "cancel", "repos"} <= set(menu)
    assert all(f"/{name} " in listed for name in ("ask", "status", "cancel", "repos", "inbox"))
    assert set(re.findall(r"^/(\w+) ", listed, re.MULTILINE)) <= set(menu)
    assert "I do not know /nonsense" in (await member.next_message()).text


async def test_cancel_cuts_the_stream_and_confirms_once(repodesk):
    repodesk.model.on("think for ever", Say("Never to be seen.", gate=asyncio.Event()))
    member = repodesk.member()
    member.say("/ask think for ever")
    (call,) = await repodesk.model.until(lambda: repodesk.model.calls_about("think for ever"))
    member.say("/status")
    assert "think for ever" in (await member.next_message()).text

    member.say("/cancel")

    assert (await member.next_message()).text == "Stopped."
    await eventually(lambda: call.abandoned)
    member.say("/status")
    assert (await member.next_message()).text == "Nothing is running or waiting."


async def test_the_api_says_that_it_is_alive_and_ready(repodesk):
    assert await repodesk.get("/healthz") == (200, {"status": "ok"})
    assert await repodesk.get("/readyz") == (200, {"database": True, "temporal": True, "worker": True})
