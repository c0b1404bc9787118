"""With a shared token and no public address: from Telegram, by polling, and through crashes."""

import asyncio

import pytest

from demo.model import Use
from demo.standin import Hold
from tests.automations.desk import approve, ask
from tests.install import REPO, eventually
from tests.review.pulls import FILES, PATIENCE, Proposal, claim


async def hear(seat, words):
    while words not in (message := await seat.next_message(PATIENCE)).text:
        pass
    return message


@pytest.mark.slow
async def test_a_review_from_telegram_then_by_polling_survives_crashes(install, ocr):
    install.repo.commit(FILES)
    install.repo.collaborators["member"] = "write"
    serve, member = await install.start(), install.member()
    pr = Proposal(install, install.repo, claim()).open()
    install.model.on("review PR", Use("propose_review", repo=REPO, number=pr.pull.number), "See the card.")
    member.say(f"review PR {pr.pull.number}")
    card = await hear(member, "Review this pull request?")
    assert pr.title in card.text and await pr.states() == []

    posted = install.github.inject("create_review", Hold(after=True))
    await member.tap(card, "Approve")
    await asyncio.wait_for(posted.reached.wait(), PATIENCE)
    await serve.kill()
    posted.released.set()
    serve = await install.start()
    await hear(member, "1 new finding, 1 open")
    assert len(pr.reviews) == len(pr.inline) == len(pr.asked()) == 1

    fan = install.member()
    card, _ = await ask(install, fan, "propose_subscription", repo=REPO, events=["reviews"])
    await approve(install, fan, card)
    install.owner.say("/review ON")
    await hear(install.owner, "are on")
    pr.gate = asyncio.Event()
    pr.push({"more.py": "x = 1\n"})
    await eventually(lambda: len(pr.asked()) == 2, PATIENCE)
    await serve.kill()
    pr.gate.set()
    await install.start()
    await pr.reaches("published", "failed")
    assert "interrupted" in pr.summary_text and len(pr.asked()) == 2
    await hear(fan, "did not finish")

    pr.pull.comment("@repodesk review", by="stranger")
    pr.pull.comment("@repodesk review", by="member")
    await pr.says("no new findings, 1 open")
    assert await pr.states() == ["published", "failed", "published"]
    assert len(pr.inline) == 1 and "did not finish" not in pr.summary_text
