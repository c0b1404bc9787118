import re

from tests.automations.desk import say
from tests.github.team import reply_to
from tests.install import OWNER


def commands_in(text):
    return set(re.findall(r"^/(\w+) –", text, re.MULTILINE))


async def test_help_is_grouped_and_shows_what_this_person_can_use_in_this_chat(repodesk):
    member = await reply_to(repodesk.member(), "/help")
    admin = await reply_to(repodesk.telegram.private(OWNER), "/help")
    in_group = await reply_to(repodesk.group.seat(OWNER, 0), "/help")

    assert (
        member.index("\nAsk\n") < member.index("/ask ") < member.index("\nGitHub\n") < member.index("/inbox ")
    )
    assert commands_in(admin) - commands_in(member) == {"members", "invite", "admit", "linktoken"}
    assert commands_in(in_group) - commands_in(admin) == {"capture", "unlink"}
    assert (
        "invite" not in commands_in(in_group) and re.search(r"/ask@\w+", in_group) and "/ask@" not in member
    )
    menu = {entry["command"] for entry in repodesk.telegram.calls_to("setMyCommands")[-1].payload["commands"]}
    assert menu - commands_in(admin + "\n" + in_group) == {"start", "help", "link", "workspace"}


async def test_an_example_under_start_is_asked_with_one_tap(repodesk):
    member = repodesk.member()
    repodesk.model.on("How is acme/shop organized?", "In two modules.")

    await member.tap(await say(member, "/start"), "How is shop organized?")

    assert (await member.next_message()).text == "In two modules."
