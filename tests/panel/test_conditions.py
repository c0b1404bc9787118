"""Faults that last: who is told, where they show, and how they end."""

import json
import time

import pytest
from aiohttp import web
from playwright.async_api import expect

from demo.standin import Answer, Hold, StandIn
from tests.admin.client import Api, another_operator, operator, reply_to
from tests.automations.desk import approve, ask, automate, fire, say
from tests.budgets.teams import set_budget
from tests.install import OWNER, REPO, eventually, open_install
from tests.panel.tab import claimed

pytestmark = pytest.mark.slow
SECRET_PATH = "/hooks/T000-a-secret"


class Webhook(StandIn):
    def __init__(self):
        super().__init__()
        self.alerts = []
        self.app.router.add_post(SECRET_PATH, self._post)

    async def _post(self, request):
        alert = await request.json()

        async def keep():
            self.alerts.append(alert)
            return web.Response()

        return await self.serve("post", request, alert, keep)

    async def gets(self, kind, *events):
        def got():
            return [alert["event"] for alert in self.alerts if alert["kind"] == kind]

        await self.until(lambda: len(got()) >= len(events))
        assert got() == list(events)


@pytest.fixture(scope="module")
async def watched(servers, tmp_path_factory):
    async with open_install(tmp_path_factory.mktemp("alerts"), servers) as install, Webhook() as webhook:
        install.env |= {"ALERT_AFTER_SECONDS": 0, "ALERT_WEBHOOK_URL": webhook.url + SECRET_PATH}
        install.webhook, install.serving = webhook, await install.start()
        install.session, install.team = await claimed(install), await (await operator(install)).workspace()
        yield install
        print(install.output)


@pytest.fixture
async def overview(watched, tab):
    await tab.sign_in(watched.session)

    async def shows(text):
        await tab.page.goto(f"{watched.url}/admin/workspaces/default")
        await expect(tab.page.locator(".concerns")).to_contain_text(text)

    return shows


async def told_once(install, words):
    def told():
        return [message for message in install.owner.bot_messages if words in message.text]

    await install.telegram.until(told)
    await install.idle()
    assert len(told()) == 1


async def metrics(install):
    return (await Api(install, install.team.token, "").send("GET", "/metrics")).body


async def test_a_refusing_budget_shows_everywhere_and_ends_when_it_is_lifted(watched, overview, tab):
    await set_budget(watched.team, per_month="0")
    watched.webhook.inject("post", Answer(503))
    for _ in range(2):
        await reply_to(watched.member(), "anything")

    await told_once(watched, "The budget is refusing requests")
    await overview("The budget is refusing requests")
    assert await tab.inspect("condition") == []
    assert 'repodesk_conditions{kind="budget"} 1.0' in await metrics(watched)
    findings = json.loads((await watched.run("doctor", "--json")).stdout)["findings"]
    (finding,) = [each for each in findings if each["check"] == "conditions"]
    assert (finding["status"], "budget" in finding["detail"]) == ("failed", True)
    assert (await (await another_operator(watched)).get("/overview"))["conditions"] == []

    await set_budget(watched.team, per_month=None)

    await told_once(watched, "The budget no longer refuses requests")
    await watched.webhook.gets("budget", "began", "ended")
    await overview("Nothing does")
    assert 'repodesk_conditions{kind="budget"} 0.0' in await metrics(watched)
    assert SECRET_PATH not in watched.output + await watched.dump()


async def test_a_refused_provider_key_ends_with_the_next_answer(watched, overview, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(watched.model, "api_key", "rotated")
        await reply_to(watched.member(), "anything")
        await told_once(watched, "refuses its key. Enter")
        await overview("refuses its key")

    await reply_to(watched.member(), "anything")

    await watched.webhook.gets("provider_key", "began", "ended")


async def test_spent_credit_ends_with_the_next_answer(watched, overview):
    watched.model.inject("chat", Answer(429, {"error": {"code": "insufficient_quota", "message": "Pay."}}))
    await reply_to(watched.member(), "anything")
    await told_once(watched, "has no credit left")
    await overview("has no credit left")

    await reply_to(watched.member(), "anything")

    await watched.webhook.gets("provider_credit", "began", "ended")


async def test_a_rate_limit_is_told_whether_polling_or_a_person_meets_it_and_ends_by_itself(watched):
    def use_up(operation):
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 5)}
        watched.github.inject(operation, Answer(403, {"message": "API rate limit exceeded"}, headers))

    member = watched.member()
    use_up("get_repository")
    assert "rate limit is used up" in (await say(member, "/repos")).text
    await watched.webhook.gets("rate_limit", "began", "ended")
    await told_once(watched, "The rate limit of the GitHub token is used up")

    use_up("list_releases")
    card, _ = await ask(watched, member, "propose_subscription", repo=REPO, events=["releases"])
    subscription = await approve(watched, member, card)
    await watched.webhook.gets("rate_limit", *("began", "ended") * 2)
    await told_once(watched, "Polling has stopped")
    await watched.sql("DELETE FROM automations WHERE id = $1", subscription)


async def test_the_webhook_hears_of_a_revoked_bot_token(watched, overview, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(watched.telegram, "token", "1:revoked")
        watched.telegram.push({"poll": {}})  # ends the long poll that is open
        await watched.webhook.gets("bot_token", "began")
        await overview("Telegram refuses the bot's token")

    watched.telegram.push({"poll": {}})
    await watched.webhook.gets("bot_token", "began", "ended")
    await told_once(watched, "accepts the bot's token again")


async def test_a_lost_repository_and_a_revoked_github_token_are_told_apart(watched, overview, monkeypatch):
    (repository,) = await watched.team.items("/repositories")
    for kind, words, broken in (
        ("lost_repository", f"{REPO} cannot be reached", "find_repository"),
        ("github_token", "GitHub refuses the token in GITHUB_TOKEN", "grant_of"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(watched.github, broken, lambda _: None)
            await watched.team.post(f"/repositories/{repository['id']}/sync")
            await overview(words)
            await told_once(watched, words)
        await watched.team.post(f"/repositories/{repository['id']}/sync")
        await watched.webhook.gets(kind, "began", "ended")


async def test_a_failing_schedule_ends_when_it_next_runs(watched, overview):
    member = watched.member()
    schedule = await automate(watched, member, task="prompt", text="my private words")
    watched.model.inject("chat", Answer(400, {"error": {"message": "No."}}))

    assert (await fire(watched, schedule))["state"] == "failed"

    await told_once(watched, f"{schedule.hex[-6:]} (Prompt) is failing")
    await overview("Its last run failed")
    assert (await fire(watched, schedule))["state"] == "delivered"
    await watched.webhook.gets("failing_schedule", "began", "ended")
    assert "private words" not in str(watched.webhook.alerts)


async def test_dismissed_work_comes_back_when_more_is_parked(watched, overview, tab):
    api, unreadable = watched.team.api, {"message": {"message_id": "?", "chat": []}}
    watched.telegram.push(unreadable)
    await told_once(watched, "1 parked update")
    await overview("1 parked update")

    await tab.click("Dismiss")

    await tab.sees("Dismissed, but not over")
    assert 'repodesk_conditions{kind="parked_work"} 0.0' in await metrics(watched)
    await watched.telegram.confirmed(watched.telegram.push(unreadable))
    await overview("2 parked updates")
    await expect(tab.page.locator(".dismissed")).to_have_count(0)
    for parked in await api.items("/deployment/parked-updates"):
        await api.delete(f"/deployment/parked-updates/{parked['id']}")
    await watched.webhook.gets("parked_work", "began", "ended")


async def test_after_a_crash_no_alert_is_repeated_and_the_api_alone_says_that_no_worker_runs(watched):
    linked, webhook = watched.telegram.private(OWNER + 500), watched.webhook
    accepted = webhook.inject("post", Hold(after=True, when=lambda alert: alert["kind"] == "old_backup"))
    await watched.sql(
        "INSERT INTO conditions (id, created_at, kind, subject, name, detail, count) "
        "VALUES (gen_random_uuid(), now(), 'old_backup', 'by hand', '', '', 1)"
    )
    await accepted.reached.wait()
    await watched.serving.kill()
    await watched.sql("UPDATE operators SET telegram_user_id = $1 WHERE manages_deployment", linked.user_id)
    await watched.sql("UPDATE workers SET seen_at = now() - interval '1 minute'")

    await watched.start("api")

    assert "No worker is running" in (await linked.next_message()).text
    await watched.start("worker")
    assert "A worker is running again" in (await linked.next_message()).text
    await eventually(lambda: _none_left(watched))
    assert len(linked.bot_messages) == 2
    await webhook.gets("no_worker", "began", "ended")
    await webhook.gets("old_backup", "began")


async def _none_left(install):
    return not await install.sql("SELECT FROM conditions WHERE kind = 'no_worker'")
