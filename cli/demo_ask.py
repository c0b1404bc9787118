"""`repodesk demo --ask`: one question through the whole product, and its answer in the terminal."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from cli.demo_service import VISITOR_ID, Demo, start_demo
from cli.demo_terminal import Checkout, print_answer
from cli.terminal import note, run
from demo.sample.ci import SampleCi
from demo.sample.story import PROJECT
from infra.logs import configure_logs
from models.failures import Problem

if TYPE_CHECKING:
    from models.delivery.tables import Delivery


def ask(repo: Path | None, question: str) -> bool:
    """Whether the question got an answer, and not a notice."""
    if not question.strip():
        raise Problem('--ask needs a question, like --ask "What is this repository?"')
    configure_logs(quiet=True)
    return run(_ask(repo and repo.expanduser().resolve(), question))


async def _ask(repo: Path | None, question: str) -> bool:
    async with start_demo(repo, pace=0, shared_token=True) as demo:
        checkout = Checkout.around(repo, demo.repository) if repo else Checkout(PROJECT, demo.repository)
        subject = f"the last commit of {checkout.root}" if repo else "the sample project (--repo . is yours)"
        note(f"Asking about {subject}. Model: {demo.model_label}.")
        if demo.sample:
            await SampleCi(demo.repository).test_own_commits()
        with Console(stderr=True).status("Thinking…"):
            said, has_failed = await _replies(demo, question)
        print_answer("\n\n".join(delivery.text for delivery in said), checkout)
        if any(delivery.keyboard for delivery in said) and not has_failed:
            note("Nothing was done. To tap a card's buttons, run the demo without --ask.")
        return not has_failed


async def _replies(demo: Demo, question: str) -> tuple[list["Delivery"], bool]:
    """All that the bot said, as Markdown and whole, and whether the request failed."""
    from infra.db import workload

    visitor = demo.telegram.private(VISITOR_ID, name="You")
    visitor.paste(question)
    await demo.telegram.until(lambda: visitor.bot_messages, timeout=None)
    while True:
        async with demo.service.desk.db.transaction() as tx:
            if await workload.is_quiet(tx):
                return await workload.sent_to(tx, VISITOR_ID), await workload.has_failed_runs(tx)
        await asyncio.sleep(0.1)
