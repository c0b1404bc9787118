import asyncio
import re

from demo.telegram import refusal
from infra.db import workspaces
from infra.db.database import open_database
from tests.admin.client import another_operator, claimed_operator, new_user_id, operator, reply_to
from tests.install import OWNER


async def invitation_from(admin, command="/invite"):
    admin.say(command)
    (link,) = (await admin.next_message()).links
    return link


async def roles(team):
    return {member["user_id"]: member["role"] for member in await team.items("/members")}


async def lacking(team):
    return {check["name"] for check in (await team.get("/activation"))["checks"] if check["lacks"]}


async def test_an_owners_link_ties_the_account_enrols_the_owner_and_ends_browser_sessions(repodesk, newcomer):
    session = await claimed_operator(repodesk)
    token = (await session.post("/operator/tokens", {"label": "script"}))["token"]
    team = await type(session)(repodesk, token).new_workspace("Payments *team*")
    link = await team.post("/invitations", {"kind": "owner"})
    owner, latecomer = newcomer(), newcomer()
    assert link["url"] == f"https://t.me/RepoDeskBot?start={link['token']}"
    assert link["token"] not in await repodesk.dump()
    assert "owner" in await lacking(team)

    assert "You are in Payments *team*, as owner" in await reply_to(owner, link["command"])

    assert "not valid" in await reply_to(latecomer, link["command"])
    assert await roles(team) == {owner.user_id: "owner"}
    assert "owner" not in await lacking(team)
    assert (await team.api.get("/operator"))["telegram_user_id"] == owner.user_id
    assert (await session.send("GET", "/session")).status == 401

    assert "any more" not in await reply_to(latecomer, "/untie")
    assert "any more" in await reply_to(owner, "/untie")
    assert (await team.api.get("/operator"))["telegram_user_id"] is None


async def test_no_link_that_the_bot_sends_is_readable_in_the_database(repodesk, team):
    admin = await team.member("admin")

    sent = [await invitation_from(admin), await reply_to(admin, "/linktoken")]

    stored = await repodesk.dump()
    for text in sent:
        assert re.search(r"rdi_[0-9a-f]{48}", text)[0] not in stored


async def test_an_invitation_lets_one_person_in_however_it_is_pasted(team, newcomer):
    admin, first, second = await team.member("admin"), newcomer(), newcomer()
    link = await invitation_from(admin)

    assert "as admin" in await reply_to(admin, f"/start {link}")
    replies = await asyncio.gather(
        reply_to(first, f"/START  “{link.upper()}” "), reply_to(second, f"/start {link.partition('=')[2]}")
    )

    assert ["as member" in reply for reply in replies] == [True, False]
    assert await roles(team) == {admin.user_id: "admin", first.user_id: "member"}
    (added, _) = await team.items("/audit", action="member.added")
    assert added["user_id"] == first.user_id


async def test_an_invitation_dies_when_it_expires_is_revoked_is_exposed_or_its_maker_goes(
    repodesk, team, newcomer
):
    admin, visitor = await team.member("admin"), newcomer()
    group = await team.group(admin)
    guest = await another_operator(repodesk)
    grant = await team.post("/operators", {"name": guest.name})
    expired, revoked, exposed = [await team.post("/invitations", {}) for _ in range(3)]
    of_operator = await (await guest.workspace(team.id)).post("/invitations", {"kind": "owner"})
    of_admin = await invitation_from(admin)

    await repodesk.sql("UPDATE invitations SET expires_at = now() WHERE id = $1", expired["id"])
    await team.delete(f"/invitations/{revoked['id']}")
    assert "withdrew it" in await reply_to(group.seat(visitor.user_id), exposed["command"])
    await team.delete(f"/operators/{grant['id']}", version=1)
    await team.change(f"/members/{(await team.membership(admin))['id']}", role="member")

    for token in (
        expired["token"],
        revoked["token"],
        exposed["token"],
        of_operator["token"],
        of_admin,
        "rdi_",
    ):
        assert "not valid" in await reply_to(visitor, f"/start {token}")
    assert await roles(team) == {admin.user_id: "member"}


async def test_an_admin_looks_after_members_and_only_an_owner_after_admins(team):
    owner, admin, member = [await team.member(role) for role in ("owner", "admin", "member")]

    for command in ("/invite", "/members", "/linktoken", "/admit 5", f"/members remove {admin.user_id}"):
        assert "Only an admin" in await reply_to(member, command)
    for command in (
        "/invite admin",
        f"/members role {member.user_id} admin",
        f"/members remove {owner.user_id}",
    ):
        assert "Only an owner" in await reply_to(admin, command)
    for command in (f"/members remove {owner.user_id}", f"/members role {owner.user_id} member"):
        assert "only owner" in await reply_to(owner, command)
    assert "The roles are" in await reply_to(owner, f"/members role {admin.user_id} boss")
    assert "do not know who" in await reply_to(owner, f"/members remove {OWNER}")

    assert "no longer a member" in await reply_to(admin, f"/members remove {member.user_id}")
    assert "role owner" in await reply_to(owner, f"/members ROLE {admin.user_id} Owner")
    assert "left the workspace" in await reply_to(owner, f"/members remove {owner.user_id}")
    assert await roles(team) == {admin.user_id: "owner"}
    assert "do not have access" in await reply_to(member, "hello?")


async def test_two_owners_removed_at_once_leave_one(team):
    owners = [await team.membership(await team.member("owner")) for _ in range(2)]

    replies = await asyncio.gather(*(team.send("DELETE", f"/members/{o['id']}", version=1) for o in owners))

    assert sorted(reply.status for reply in replies) == [204, 409]


async def test_someone_turned_away_learns_nothing_and_can_be_admitted_by_that_workspace_alone(
    repodesk, team, newcomer
):
    admin = await team.member("admin")
    group, default = await team.group(admin), await (await operator(repodesk)).workspace()
    in_group, in_private = group.seat(new_user_id(), name="*Visitor*"), newcomer()

    refusals = [await reply_to(seat, "/ask a secret plan") for seat in (in_group, in_private)]

    assert refusals[0].replace(str(in_group.user_id), str(in_private.user_id)) == refusals[1]
    assert "a secret plan" not in await repodesk.dump()
    assert [each["user_id"] for each in await team.items("/turned-away")] == [in_group.user_id]
    waiting = {each["user_id"]: each["id"] for each in await default.items("/turned-away")}
    assert in_group.user_id not in waiting
    admin.say("/members")
    roster = await admin.next_message()
    assert await admin.tap(roster, roster.buttons[0]) == "*Visitor* is now a member."
    assert await admin.tap(roster, roster.buttons[0]) == "That person is no longer waiting."
    await default.post(f"/turned-away/{waiting[in_private.user_id]}/admit")
    for seat in (in_group, in_private):
        assert "have been admitted" in (await seat.next_message()).text
    assert "Default" in await reply_to(in_private, "/workspace")


async def test_an_admin_admits_the_author_of_the_message_that_they_reply_to(team):
    admin = await team.member("admin")
    group = await team.group(admin)
    visitor, admin_there = group.seat(new_user_id()), group.seat(admin.user_id)

    admin_there.say("/admit", reply_to=visitor.say("may I?"))

    assert "is now a member" in (await admin_there.next_message()).text
    assert (await roles(team))[visitor.user_id] == "member"
    for command in ("/invite", "/members", "/linktoken"):
        assert "in private" in await reply_to(admin_there, command)


async def test_a_person_switches_among_their_own_workspaces_and_is_never_moved_by_others(team):
    person = await team.member("admin")
    group, other = await team.group(person), await team.api.new_workspace("Second  Team")
    await other.post("/members", {"user_id": person.user_id})
    foreign = await team.api.new_workspace()

    person.say("/workspace")
    card = await person.next_message()

    assert card.text.startswith(f"You are in {team.name}.")
    await person.tap(card, card.buttons[0])
    assert "Your role: member" in await reply_to(person, "/settings")
    in_group = await reply_to(group.seat(person.user_id), "/workspace")
    assert team.name in in_group
    assert "Second" not in in_group
    assert "does not name" in await reply_to(person, f"/workspace {foreign.slug}")
    assert team.name in await reply_to(person, f'/workspace "{team.name.upper()}"')
    assert "Your role: admin" in await reply_to(person, "/settings")
    await other.remove(person)
    assert "no longer" in await person.tap(card, card.buttons[0])


async def test_a_group_is_linked_only_by_who_administers_both_it_and_the_workspace(repodesk, team):
    admin, colleague, outsider = await team.member("admin"), await team.member("admin"), new_user_id()
    group = repodesk.telegram.group(-new_user_id(), admins=[colleague.user_id, outsider], title="Shop floor")
    command = (await reply_to(admin, "/linktoken")).splitlines()[-1]
    there = group.seat(admin.user_id)

    assert "not linked" in await reply_to(there, "/ask anything")
    assert "administrator of this group" in await reply_to(there, command)
    assert "admin of the workspace" in await reply_to(group.seat(outsider), command)
    assert "who asked for that token" in await reply_to(group.seat(colleague.user_id), command)
    assert "anonym" in await reply_to(group.anonymous_admin(), command)
    group.chat.admins.append(admin.user_id)
    repodesk.telegram.inject("getChatMember", refusal("Bad Gateway", 502))
    assert "did not tell me" in await reply_to(there, command)
    assert await team.items("/groups") == []

    assert "now linked" in await reply_to(there, command.replace("/link", "/start"))

    (linked,) = await team.items("/groups")
    assert (linked["chat_id"], linked["title"]) == (group.id, "Shop floor")
    assert "not valid" in await reply_to(there, command)


async def test_a_linked_group_moves_to_another_workspace_only_after_it_is_unlinked(repodesk, team):
    admin, member = await team.member("admin"), await team.member()
    group, other = await team.group(admin), await (await another_operator(repodesk)).new_workspace()
    rival = group.seat((await other.member("owner")).user_id)
    group.chat.admins.append(rival.user_id)
    command = (await other.post("/invitations", {"kind": "group"}))["command"]

    refused = await reply_to(rival, command)

    assert "already linked" in refused
    assert team.name not in refused
    assert "Only an admin" in await reply_to(group.seat(member.user_id), "/unlink")
    assert "no longer linked" in await reply_to(rival, "/unlink")
    assert "now linked" in await reply_to(rival, command)
    assert "do not have access" in await reply_to(group.seat(admin.user_id), "/settings")


async def test_what_the_environment_sets_is_locked(repodesk):
    default = await (await operator(repodesk)).workspace()
    member = await default.membership(repodesk.member())
    (group,) = [group for group in await default.items("/groups") if group["from_settings"]]
    path = f"/members/{member['id']}"

    removed = await default.send("DELETE", path, version=member["version"])
    crowned = await default.send("PATCH", path, {"version": member["version"], "role": "owner"})
    unlinked = await default.send("DELETE", f"/groups/{group['id']}", version=group["version"])

    assert [reply.status for reply in (removed, crowned, unlinked)] == [409] * 3
    assert all("TELEGRAM_" in reply.body["detail"] for reply in (removed, crowned, unlinked))
    assert (await default.change(path, role="admin"))["role"] == "admin"
    deployment = await default.api.get("/deployment")
    assert "TELEGRAM_BOT_TOKEN" in deployment["from_environment"]
    assert "RUN_TIMEOUT_SECONDS" not in deployment["from_environment"]


async def test_the_settings_take_over_a_group_of_the_default_workspace_and_no_other(repodesk, team):
    default = await (await operator(repodesk)).workspace()
    ours, theirs = await default.group(repodesk.owner), await team.group(await team.member("admin"))

    async with open_database(repodesk.database_url) as db, db.transaction() as tx:
        workspace = await workspaces.lock_default(tx)
        for group, taken in ((theirs, False), (ours, True)):
            await workspaces.mirror_group(tx, workspace.id, group.id)
            assert (await workspaces.group(tx, group.id)).from_settings is taken
        await tx.rollback()


async def test_activation_names_what_is_lacking_and_waits_for_it(repodesk, team):
    default = await (await operator(repodesk)).workspace()
    version = (await team.change(paused=True, timezone=" america/new york "))["version"]

    refused = await team.send("POST", "/activation", {"version": version})

    assert (refused.status, "no owner" in refused.body["detail"]) == (409, True)
    assert await lacking(team) == {"owner", "model"}
    settings = await reply_to(await team.member(), "/settings")
    assert all(text in settings for text in ("paused", "America/New_York", "Model: none"))
    repodesk.telegram.inject("getMe", refusal("Unauthorized", 401))
    assert await lacking(default) == {"bot"}
    version = (await default.change(paused=True))["version"]
    assert (await default.post("/activation", {"version": version}))["active"]
    assert not (await default.get())["paused"]


async def test_a_members_name_follows_telegram(repodesk, team):
    member = await team.member()

    await reply_to(repodesk.telegram.private(member.user_id, name="New name"), "hello")

    assert (await team.membership(member))["name"] == "New name"


async def test_a_switch_is_set_in_place_and_only_by_the_person_whose_it_is(team):
    admin, other = await team.member("admin"), await team.member()
    group = await team.group(admin)
    mine, theirs = group.seat(admin.user_id), group.seat(other.user_id)
    mine.say("/settings")
    card = await mine.next_message()
    turn_off = next(label for label in card.buttons if label.startswith("Turn off"))
    switch = turn_off.removeprefix("Turn off: ")

    assert "someone else's" in await theirs.tap(card, turn_off)
    taps = [mine.start_tap(card, turn_off) for _ in range(2)]

    await team.install.telegram.until(
        lambda: all(tap.toast for tap in taps) and f"{switch}: off" in card.text
    )
    assert [tap.toast for tap in taps] == [f"{switch}: off."] * 2
    assert f"{switch}: off" in await reply_to(admin, "/settings")
    assert f"{switch}: on" in await reply_to(other, "/settings")
