"""Sets up the sample project's team as people would, by the admin API and the bot's own commands."""

import asyncio
import re
from datetime import timedelta
from pathlib import Path

import aiohttp

from activities.coding.host import CodingHost
from activities.operators.bootstrap import first_operator
from activities.operators.credentials import issue
from cli.demo_service import GROUP_ID, TEAMMATE_ID, VISITOR_ID, Demo
from demo.github.apps import App
from demo.sample.ci import COMMAND, WORKSPACE, SampleCi, TestRun
from demo.sample.story import LEAD, TEAMMATE
from demo.telegram import Message, Seat
from infra.sandbox.jobs import Job, Limits, Mount
from infra.sandbox.sandbox import SandboxUnavailable
from models.failures import Problem
from models.operators.tables import CredentialKind
from models.workspaces.tables import DEFAULT_SLUG

_CI_LIMITS = Limits(seconds=60)


async def set_up_team(demo: Demo) -> SampleCi:
    """Both members get a GitHub identity, merging is on, and the group hears of failed checks."""
    try:
        await _connect_everything(demo)
    except TimeoutError:
        raise Problem(
            "The sample project could not be set up: the bot did not answer for a minute."
        ) from None
    ci = SampleCi(demo.repository)
    await ci.test_own_commits()
    return ci


async def _connect_everything(demo: Demo) -> None:
    repo, name = demo.repository, demo.repository.full_name
    lead = demo.telegram.private(VISITOR_ID, name=LEAD)
    teammate = demo.telegram.private(TEAMMATE_ID, name=TEAMMATE)
    in_group = demo.telegram.group(GROUP_ID).seat(VISITOR_ID, name=LEAD)
    del repo.collaborators[repo.github.login]

    app = await _enter_app(demo)
    await asyncio.gather(_sign_in(app, lead, LEAD), _sign_in(app, teammate, TEAMMATE))
    await _send(lead, "/github sync", "Added")
    await _send(lead, f"/github merging {name} on", "can now approve")
    await _send(in_group, f"/github attach {name}", "can now use")
    plan = {"repo": name, "events": ["failed_checks", "failed_pull_checks"]}
    subscription = {"user_id": VISITOR_ID, "chat_id": GROUP_ID, "plan": plan}
    await _call_api(demo, "POST", f"/workspaces/{DEFAULT_SLUG}/automations", subscription)
    card = await _reply(in_group, "automation")
    await in_group.tap(card, "Approve")
    await demo.telegram.until(lambda: "and done" in card.text)
    for seat in (lead, teammate, in_group):
        for message in seat.messages:
            message.deleted = True


async def keep_testing(demo: Demo, ci: SampleCi) -> None:
    sandbox = demo.service.desk.shared(CodingHost).sandbox

    async def run_sandboxed(folder: Path) -> TestRun | None:
        job = Job(COMMAND, [Mount(folder, WORKSPACE)], cwd=WORKSPACE, limits=_CI_LIMITS)
        try:
            done = await sandbox.run(job)
        except SandboxUnavailable:
            return None
        return TestRun(done.ok, done.text)

    await ci.watch(run_sandboxed)


async def _enter_app(demo: Demo) -> App:
    app = demo.repository.github.create_app()
    app.device_interval = 0
    app.install(demo.repository)
    keys = {name: getattr(app, name) for name in ("private_key", "client_secret", "webhook_secret")}
    await _call_api(demo, "PUT", "/github/app", {"version": 0, "app_id": app.id, **keys})
    app.webhook_url = f"{demo.service.desk.settings.base_url}/webhooks/github"
    return app


async def _sign_in(app: App, seat: Seat, login: str) -> None:
    asked = await _send(seat, "/github connect", "enter")
    app.enter_code(re.findall(r"\b\w{4}-\w{4}\b", asked.text)[-1], login)
    await _reply(seat, "Connected as")


async def _send(seat: Seat, command: str, expected: str) -> Message:
    seat.say(command)
    return await _reply(seat, expected)


async def _reply(seat: Seat, expected: str) -> Message:
    reply = await seat.next_message()
    if expected not in reply.text:
        raise Problem(f"The sample project could not be set up. The bot said: {reply.text}")
    return reply


async def _call_api(demo: Demo, method: str, path: str, body: object) -> None:
    desk = demo.service.desk
    async with desk.db.transaction() as tx:
        operator = await first_operator(tx)
        token = await issue(tx, operator, CredentialKind.TOKEN, timedelta(minutes=5), "The demo's set-up")
    url, headers = f"{desk.settings.base_url}/api/admin{path}", {"Authorization": f"Bearer {token.secret}"}
    async with aiohttp.request(method, url, json=body, headers=headers) as reply:
        if not reply.ok:
            raise Problem(f"The sample project could not be set up. The API said: {await reply.text()}")
