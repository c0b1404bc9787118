from demo.model import Use
from tests.install import REPO


async def proposal(install, seat, title, body="It rounds down."):
    install.model.on(title, Use("propose_issue", repo=REPO, title=title, body=body), "Please check the card.")
    seat.say(f"/ask file this: {title}")
    card = await install.telegram.until(
        lambda: next((m for m in seat.bot_messages if m.buttons and not m.read), None)
    )
    while (await seat.next_message()).text != "Please check the card.":
        pass
    return card


def issues_titled(install, title):
    return [issue for issue in install.repo.issues if issue.title == title]


async def test_an_approved_issue_is_opened_once_however_often_it_is_tapped(repodesk):
    member = repodesk.member()
    card = await proposal(repodesk, member, "Tax is *wrong*")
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
