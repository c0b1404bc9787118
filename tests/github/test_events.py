import hmac
import json
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest

from demo.github import secondary_rate_limit
from demo.standin import Answer, Hold
from models.github.types import marker
from tests import launch
from tests.admin.client import operator
from tests.github import reporting
from tests.github.team import Team, sign_in, tool_result
from tests.install import eventually


@pytest.fixture
def reporter(install, monkeypatch):
    monkeypatch.setattr(launch, "repodesk", reporting.repodesk)
    install.env["GITHUB_POLL_SECONDS"] = "0.2"
    return install


async def reported(install, count):
    """The reports so far, once there are this many and no event waits."""
    await install.telegram.until(lambda: len(install.owner.bot_messages) >= count)

    async def all_heard():
        return not await install.sql("SELECT FROM github_news WHERE state = 'waiting'")

    await eventually(all_heard)
    await install.idle()
    return [
        row["text"]
        for row in await install.sql("SELECT text FROM deliveries WHERE chat_id = 1000 ORDER BY id")
    ]


async def post(install, body, event="ping", delivery="1", sign=lambda signature: signature):
    secret = install.github.github_app.webhook_secret.encode()
    signature = sign("sha256=" + hmac.new(secret, body, "sha256").hexdigest())
    headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": delivery, "X-Hub-Signature-256": signature}
    async with aiohttp.request("POST", f"{install.url}/webhooks/github", data=body, headers=headers) as reply:
        return reply.status


@pytest.mark.slow
async def test_polled_events_are_heard_once_and_in_order_whatever_goes_wrong(reporter):
    github, repo = reporter.github, reporter.repo
    server = await reporter.start()
    issue = repo.open_issue("Talk")

    github.inject("get_issue", secondary_rate_limit(1))
    for text in ("one", f"our own\n\n{marker('1')}", "two"):
        issue.comment(text)
    assert await reported(reporter, 2) == ["one", "two"]

    github.inject("get_issue", Answer(404))
    issue.comment("parked")
    issue.comment("three")
    assert (await reported(reporter, 3))[2:] == ["three"]
    workspace = await (await operator(reporter)).workspace()
    [parked] = await workspace.items("/github/parked-events")
    await workspace.post(f"/github/parked-events/{parked['id']}/retry")
    assert (await reported(reporter, 4))[3:] == ["parked"]

    hearing = github.inject("get_issue", Hold())
    issue.comment("cut short")
    await hearing.reached.wait()
    await server.kill()
    repo.rename("acme/store")
    issue.label("while down")
    await reporter.start()
    assert (await reported(reporter, 6))[4:] == ["cut short", "label while down"]
    assert "cut short" not in "".join(history.to_json() for history in await reporter.histories())
    assert not await reporter.sql("SELECT FROM github_news WHERE event IS NOT NULL")


@pytest.mark.slow
async def test_webhooks_are_heard_once_and_a_poll_makes_up_for_a_lost_one(reporter):
    webhooks = reporter.github.webhooks
    await reporter.start(PUBLIC_URL="https://desk.example.com", TELEGRAM_TRANSPORT="polling")
    team = await Team.create(reporter)
    issue = team.repo.open_issue("Talk", labels=["bug"])
    issue.comment("delivered")
    await webhooks.settled()
    for delivery in list(webhooks.deliveries):
        assert await webhooks.deliver(delivery) == 204

    webhooks.paused = True
    issue.comment("lost")
    assert sorted(await reported(reporter, 3)) == ["delivered", "label bug", "lost"]

    assert await webhooks.deliver(webhooks.deliveries[-1]) == 204
    assert len(await reported(reporter, 3)) == 3


@pytest.mark.slow
async def test_an_act_that_both_a_webhook_and_a_poll_bring_is_heard_once(reporter):
    await reporter.start()  # without PUBLIC_URL it expects no webhook, and polls for everything
    team = await Team.create(reporter)
    issue = team.repo.open_issue("Talk")
    issue.label("same second")
    later = datetime.now(UTC) + timedelta(seconds=2)
    issue.record("labeled", "member", later, label={"name": "other second"})
    issue.announce("labeled", "member", label={"name": "other second"})
    await reporter.github.webhooks.settled()

    issue.record("labeled", "member", later + timedelta(seconds=1), label={"name": "polled"})
    assert await reported(reporter, 3) == ["label same second", "label other second", "label polled"]


@pytest.mark.slow
async def test_changing_a_repository_takes_write_access_or_with_a_shared_token_an_admin(reporter):
    await reporter.start()
    team = await Team.create(reporter)
    reader, writer = await team.person("triage", role="admin"), await team.person("maintain")
    member = reporter.member()
    await sign_in(reporter, member, "member")
    await sign_in(reporter, reporter.owner, "owner")
    team.repo.collaborators["member"] = "admin"

    for login in (reader.login, writer.login, "member"):
        team.repo.open_issue("Through the App").comment("push", by=login)
    assert (await reported(reporter, 5))[2:] == ["may not", "may", "no member"]

    for login in ("member", "owner"):
        reporter.repo.open_issue("With the token").comment("push", by=login)
    assert (await reported(reporter, 7))[5:] == ["may not", "may"]


async def test_a_webhook_needs_the_apps_signature_and_a_sound_body(repodesk):
    await Team.create(repodesk)

    assert await post(repodesk, b"{}", delivery="sound") == 204
    assert await post(repodesk, b'{"action": "new"}', event="not_invented_yet", delivery="unknown") == 204
    for forge in (lambda good: "", lambda good: good[:-1], lambda good: "sha256=é", str.upper):
        assert await post(repodesk, b"{}", sign=forge) == 401
    for body in (b"payload=1", b"[]", b'{"issue": 1}', b"[" * 100_000):
        assert await post(repodesk, body, event="issues") == 400
    assert await post(repodesk, b"{}", delivery="") == 400
    assert not await repodesk.sql("SELECT FROM github_deliveries WHERE delivery_id IN ('1', '')")


async def test_a_late_removal_webhook_does_not_undo_a_later_installation(repodesk):
    team, webhooks = await Team.create(repodesk), repodesk.github.webhooks
    team.installation.remove(team.repo)
    team.installation.add(team.repo)
    await webhooks.settled()
    removal = json.dumps(webhooks.deliveries[-2].payload).encode()

    assert await post(repodesk, removal, "installation_repositories", "late removal") == 204

    assert await tool_result(repodesk, team.admin, "list_issues", repo="shop") == "None."


async def test_a_push_fetches_a_mirror_that_is_in_use_before_anyone_asks(repodesk):
    team = await Team.create(repodesk)
    await tool_result(repodesk, team.admin, "list_files", repo="shop")
    fetch = repodesk.github.inject(
        "git_fetch", Hold(when=lambda call: call["repository"] == team.repo.full_name)
    )
    fetch.released.set()

    team.repo.commit({"new.txt": "x"})

    await eventually(fetch.reached.is_set)
