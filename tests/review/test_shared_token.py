"""With a shared token and no public address: from Telegram, by polling, and through crashes."""

import asyncio
import signal

import pytest

from demo.model import Use
from demo.standin import Answer, Hold
from tests.automations.desk import approve, ask
from tests.coding.scripts import run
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


@pytest.mark.slow
async def test_a_review_cut_between_two_calls_goes_on_unpaid_unless_its_question_has_changed(install, ocr):
    install.repo.commit(FILES)
    serve = await install.start()
    install.owner.say("/review on")
    await hear(install.owner, "are on")
    busy = Answer(429, {}, {"retry-after": "3"}, times=1000, when=lambda call: "Try to refute" in str(call))
    install.model.inject("responses", busy)
    same, edited = (Proposal(install, install.repo, claim()) for _ in range(2))
    for pr in (same, edited):
        pr.before = [run("head -1 /work/README.md")]
        pr.open()

    async def both_wait():
        """Frozen, so that no call can begin between this look and the kill."""
        serve.signal(signal.SIGSTOP)
        if (
            len(await install.sql("SELECT FROM effects WHERE kind = 'model_call' AND state = 'released'"))
            == 2
        ):
            return True
        serve.signal(signal.SIGCONT)
        return False

    await eventually(both_wait, PATIENCE)
    await serve.kill()
    install.model.clear_faults()
    edited.pull.body = "Now with a description."
    await install.start()

    await same.reaches("published")
    await edited.reaches("failed")
    assert len(same.asked()) == len(edited.asked()) == 2 and len(same.inline) == 1
    assert "interrupted" in edited.summary_text
    assert not await install.sql("SELECT FROM effects WHERE sealed_result IS NOT NULL")
