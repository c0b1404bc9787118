"""`repodesk demo`: serves the chat page until it is stopped."""

import asyncio
import webbrowser
from pathlib import Path

from cli.demo_service import GITHUB_HOST, GROUP_ID, TEAMMATE_ID, VISITOR_ID, Demo, start_demo
from cli.terminal import run, say
from demo.page import ChatPage
from demo.sample import tour
from demo.sample.story import LEAD, TEAMMATE
from infra.logs import configure_logs

_FOR_ANY_REPOSITORY = (
    "What is this repository?",
    "What changed lately?",
    "Open an issue: add a section on troubleshooting to the README",
    "Add a note on how to run the tests",
)


def chat(repo: Path | None, *, open_browser: bool) -> None:
    configure_logs(quiet=True)
    run(_chat(repo, open_browser), until_stopped=True)


async def _chat(repo: Path | None, open_browser: bool) -> None:
    async with start_demo(repo, pace=0.02, shared_token=repo is not None) as demo:
        # These need the product, which has been imported by now.
        from cli.demo_login import serve_demo_login
        from cli.demo_sample import keep_testing, set_up_team

        page = _page(demo)
        ci = await set_up_team(demo) if demo.sample else None
        async with page, serve_demo_login(demo.service.desk) as panel:
            say("\n".join([f"Chat:         {page.url}", f"Panel:        {panel}", *demo.service.addresses]))
            say("The demo is ready. Ctrl-C stops it and deletes its data.")
            if open_browser:
                await asyncio.to_thread(webbrowser.open, page.url)
            await (keep_testing(demo, ci) if ci else asyncio.Event().wait())


def _page(demo: Demo) -> ChatPage:
    sample = demo.sample
    return ChatPage(
        demo.telegram,
        VISITOR_ID,
        group_id=GROUP_ID,
        model_label=demo.model_label,
        repository=demo.repository.full_name,
        aliases={GITHUB_HOST: demo.repository.github.url},
        suggestions=tour.SUGGESTIONS if sample else _FOR_ANY_REPOSITORY,
        members={VISITOR_ID: LEAD, TEAMMATE_ID: TEAMMATE} if sample else None,
        tour=tour.tour_of(sample, VISITOR_ID, TEAMMATE_ID) if sample else (),
        introduction=tour.INTRODUCTION if sample else "",
    )
