import pytest

from demo.standin import Answer, HangUp
from tests.install import OWNER, REPO, STRANGER


def issues_titled(install, title):
    return [issue for issue in install.repo.issues if issue.title == title]


async def test_an_approved_issue_is_opened_once_however_often_it_is_tapped(repodesk):
    member = repodesk.member()
    card = await repodesk.proposal(member, "Tax is *wrong*")
    assert card.buttons == ["Approve", "Reject"]
    assert all(text in card.text for text in (REPO, "Tax is *wrong*", "It rounds down."))
    assert not issues_titled(repodesk, "Tax is *wrong*")

    taps = [member.start_tap(card, label) for label in ("Approve", "Approve", "Reject")]

    opened = await member.next_message()
    (issue,) = issues_titled(repodesk, "Tax is *wrong*")
    assert opened.links == [issue.html_url]
    assert issue.body.startswith("It rounds down.\n\n<!-- repodesk:")
    await repodesk.telegram.until(lambda: all(tap.toast for tap in taps))
    assert [tap.toast.startswith("Already decided: Approved") for tap in taps] == [False, True, True]
    assert card.text.endswith("Approved and done.")
    assert not card.buttons


async def test_a_rejected_issue_is_not_opened(repodesk):
    member = repodesk.member()
    card = await repodesk.proposal(member, "Not wanted")

    assert await member.tap(card, "Reject") == "Rejected. Nothing was done."

    assert (await member.tap(card, "Approve")).startswith("Already decided: Rejected")
    await repodesk.telegram.until(lambda: card.text.endswith("Rejected. Nothing was done."))
    assert not issues_titled(repodesk, "Not wanted")


async def test_only_the_person_who_asked_can_approve(repodesk):
    asker, colleague, stranger = (
        repodesk.group.seat(user_id, topic_id=71) for user_id in (repodesk.member().user_id, OWNER, STRANGER)
    )
    card = await repodesk.proposal(asker, "Mine to decide")

    assert await colleague.tap(card, "Approve") == "Only the person who asked can decide this."
    assert await stranger.tap(card, "Approve") == "You do not have access to this bot."

    assert card.buttons == ["Approve", "Reject"]
    assert not issues_titled(repodesk, "Mine to decide")


async def test_a_late_tap_is_told_that_the_card_expired(repodesk):
    member = repodesk.member()
    card = await repodesk.proposal(member, "Too late")
    await repodesk.sql(
        "UPDATE approvals SET expires_at = expires_at - interval '15 minutes' WHERE user_id = $1",
        member.user_id,
    )

    assert (await member.tap(card, "Approve")).startswith("Expired.")

    await repodesk.telegram.until(lambda: "Expired." in card.text)
    assert "Approved" not in card.text
    assert not issues_titled(repodesk, "Too late")


async def test_a_payload_that_changed_since_it_was_shown_cannot_be_approved(repodesk):
    member = repodesk.member()
    card = await repodesk.proposal(member, "As shown")
    await repodesk.sql(
        "UPDATE approvals SET payload = replace(payload, 'As shown', 'Swapped') WHERE user_id = $1",
        member.user_id,
    )

    assert "has changed" in await member.tap(card, "Approve")


async def test_a_long_body_is_shown_in_full_before_its_card(repodesk):
    member = repodesk.member()
    body = " ".join(f"word{number}" for number in range(700))

    card = await repodesk.proposal(member, "A long one", body)

    assert card.buttons == ["Approve", "Reject"]
    assert set(body.split()) <= set(" ".join(message.text for message in member.bot_messages).split())


@pytest.mark.parametrize("lost", ["502", "hang-up"])
async def test_an_issue_whose_reply_was_lost_is_found_and_not_written_again(repodesk, lost):
    member = repodesk.member()
    card = await repodesk.proposal(member, f"Lost by {lost}")
    repodesk.github.inject("create_issue", Answer(502, after=True) if lost == "502" else HangUp(after=True))

    await member.tap(card, "Approve")

    opened = await member.next_message()
    (issue,) = issues_titled(repodesk, f"Lost by {lost}")
    assert opened.links == [issue.html_url]


async def test_an_issue_that_cannot_be_found_is_reported_as_unconfirmed_and_never_repeated(repodesk):
    member = repodesk.member()
    card = await repodesk.proposal(member, "Slow to appear")
    repodesk.github.inject("create_issue", Answer(502, after=True))
    outage = repodesk.github.inject("list_issues", Answer(503, times=1000))

    await member.tap(card, "Approve")

    doubt = await member.next_message()
    assert "did not confirm" in doubt.text
    outage.times = 0
    await member.tap(doubt, "Check again")
    opened = await member.next_message()
    (issue,) = issues_titled(repodesk, "Slow to appear")
    assert opened.links == [issue.html_url]


async def test_an_issue_that_github_refuses_is_reported_with_the_reason(repodesk):
    member = repodesk.member()
    card = await repodesk.proposal(member, "No permission")
    repodesk.github.inject("create_issue", Answer(403, {"message": "Resource not accessible"}))

    await member.tap(card, "Approve")

    assert "was not opened" in (await member.next_message()).text
    assert card.text.endswith("Approved, but it could not be done.")
    assert not issues_titled(repodesk, "No permission")
