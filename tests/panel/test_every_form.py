"""Generated from the page declarations: each form's message is checked against the database."""

import asyncio
import re
import sys
from dataclasses import dataclass

import pytest
from aiohttp import web
from starlette.routing import compile_path

from api.panel.schema import Schema
from api.panel.site import Site
from infra.crypto import Vault
from models.telegram.bot import BOT_ROW_ID
from tests.admin.client import PASSWORD, claimed_operator
from tests.admin.routes import application, schema
from tests.admin.victim import rooted
from tests.install import MEMBERS, OWNER, REPO, open_install
from tests.panel.furnished import SKILL, furnish
from tests.panel.html_forms import API_TEXT, crawl, forms_in, links_in, text_of
from tests.panel.snapshot import take_snapshot
from tests.panel.tab import claimed

SITE = Site(application())
HOME = "/admin/workspaces/default"
KEY = "the key of every process"
_REOPEN = "UPDATE {} SET ended_at = NULL, {}"
# What has to be so for an action to be offered, where the furnished installation is otherwise.
BEFORE = {
    "cancel-this-request": _REOPEN.format("runs", "state = 'queued'"),
    "cancel-this-task": _REOPEN.format("tasks", "stage = 'paused'"),
    "retry-this-task": _REOPEN.format("tasks", "stage = 'paused'"),
    "cancel-this-review": _REOPEN.format("reviews", "state = 'queued'"),
    "cancel-this-turn": _REOPEN.format("opencode_turns", "state = 'running'"),
    "resume-this-automation": "UPDATE automations SET paused = true",
    "resume-the-workspace": "UPDATE workspaces SET paused = true",
    "resume-everything": "UPDATE deployment SET paused = true",
    "enable-this-operator": "UPDATE operators SET disabled = NOT manages_deployment",
    "add-a-coding-policy": "DELETE FROM coding_policies",
    "add-a-review-policy": "DELETE FROM review_policies",
    "attach-a-repository": "DELETE FROM group_repositories",
    "remove-this-provider": "DELETE FROM selections",
    "create-a-github-app": "DELETE FROM github_apps",
    "grant-this-tool": "DELETE FROM plugin_grants",
    "grant-opencode": "DELETE FROM opencode_grants",
    "roll-the-instruction-back": "UPDATE revisions SET approved_at = now(); UPDATE guidance SET approved = 2",
    "roll-the-skill-back": "UPDATE revisions SET approved_at = now(); UPDATE guidance SET approved = 2",
    "disable-skill": "UPDATE guidance SET approved = 1, enabled = true",
    "connect-a-provider": "DELETE FROM selections; DELETE FROM providers",
    "retry-this-event": """
        INSERT INTO github_news (id, created_at, workspace_id, repository_id, listener, key, state)
        SELECT gen_random_uuid(), now(), workspace_id, id, 'review', 'old', 'parked' FROM repositories""",
    "retry-every-parked-workflow": "UPDATE jobs SET parked_at = now()",
}
HARD_STATES = f"""
    UPDATE repositories SET from_settings = true; UPDATE groups SET from_settings = true;
    UPDATE workspaces SET paused = true; {_REOPEN.format("reviews", "state = 'publishing'")};
    UPDATE automations SET paused = true, next_at = NULL, plan = jsonb_set(
        jsonb_set(plan::jsonb, '{{when,repeat}}', '"once"'), '{{when,date}}', '"2020-01-01"'
    ) WHERE plan ->> 'when' IS NOT NULL;
    INSERT INTO repositories (id, created_at, version, workspace_id, full_name, from_settings)
    SELECT md5(id::text)::uuid, now(), 1, id, 'acme/without-a-policy', false FROM workspaces"""
STEPS = {"connect-a-provider": "model", "test-and-use-this-model": "model", "activate": "activate"}
# Beside the routes that are tagged so, and the actions that make more than one call.
CALL_OUTSIDE = {"enter-the-bot-s-token", "enter-a-github-token", "enter-an-app-by-hand", "activate"}

pytestmark = pytest.mark.slow


def values_for(install, key):
    model, plugin = install.model, {"server.command": f"{sys.executable} -V"}
    provider = {"name": "Another", "base_url": model.base_url, "api_key": model.api_key}
    return {
        "add-a-provider": provider,
        "connect-a-provider": provider,
        "select-a-model": {"model": model.model},
        "test-and-use-this-model": {"model": model.model},
        "draft-an-instruction": {"text": "Be kind."},
        "reword": {"text": "Be kind."},
        "make-a-test-call": {"model": model.model},
        "replace-the-key": {"api_key": model.api_key},
        "edit-the-provider": {"api_key": model.api_key},
        "share-the-provider": {"operator": "colleague"},
        "share-the-workspace": {"name": "colleague"},
        "install-a-plugin": {"name": "other", **plugin},
        "replace-the-server": plugin,
        "import-a-skill": {"files": f"{SKILL}And why."},
        "add-by-user-id": {"user_id": "31337"},
        "add-a-repository": {"name": "acme/docs"},
        "enter-a-github-token": {"token": install.github.token},
        "enter-the-bot-s-token": {"token": install.telegram.token},
        "enter-the-real-charge": {"amount": "0.25"},
        "new-workspace": {"name": "Another"},
        "delete-this-workspace": {"slug": "default"},
        "add-an-operator": {"name": "another"},
        "create-a-token": {"label": "Another"},
        "change-your-password": {"current": PASSWORD, "password": PASSWORD * 2},
        "propose-a-schedule": {"user_id": OWNER, "plan.time": "9:00", "plan.timezone": "UTC"},
        "propose-a-subscription": {"user_id": OWNER, "plan.repo": REPO, "plan.events": "new_issues"},
        "propose-a-change-to-this-subscription": {"plan.events": "new_issues"},
    }.get(key, {})


@dataclass
class Panel:
    install: object
    session: object
    snapshot: object
    urls: list
    partner: object

    async def open_form(self, key):
        """From the first page that offers it, as a person would."""
        await self.snapshot.restore()
        await self.snapshot.sql(BEFORE.get(key, "SELECT 1"))
        for url in self._pages_with(key):
            page = (await self.session.send("GET", url)).body
            for link in links_in(page):
                if link.startswith(f"/admin/do/{key}?"):
                    page = (await self.session.send("GET", link)).body
                    break
            if form := next((each for each in forms_in(page) if f"/do/{key}?" in each.url), None):
                return form
        pytest.fail("no page offers it")

    def _pages_with(self, key):
        if key in STEPS:
            return [f"{HOME}/setup?step={STEPS[key]}"]
        paths = [page.path for page in SITE.pages if key in (action.key for action in page.actions)]
        patterns = [compile_path(f"/admin{path}")[0] for path in paths]
        return [url for url in self.urls if any(each.match(url.partition("?")[0]) for each in patterns)]

    async def submit(self, url, values, times=1):
        """Returns what the page claims, and the audit's new entries. It fails if the claim is false."""
        before = await self.snapshot.edited_rows()
        sending = (
            self.session.send("POST", url, data=[(n, str(v)) for n, v in values]) for _ in range(times)
        )
        first, *repeats = await asyncio.gather(*sending)
        assert [(each.status, each.body) for each in repeats] == [(first.status, first.body)] * len(repeats)
        text, entries = text_of(first.body), await self.snapshot.new_audit_entries()
        assert not API_TEXT.search(text), text
        if first.status < 400:
            assert entries, "it reports a success, and wrote nothing"
            return "done", entries
        assert first.status in (404, 409, 422, 424), text
        assert re.search(r'class="(error|notice bad|notice doubt)"', first.body), text
        assert await self.snapshot.edited_rows() == before, f"it changed something, and says: {text}"
        return f"refused: {text}", entries


@pytest.fixture(scope="module")
async def panel(servers, tmp_path_factory):
    async with open_install(tmp_path_factory.mktemp("forms"), servers) as install:
        team = await furnish(install, start=_start_without_a_coding_worker)
        session = await claimed(install)
        partner = await claimed_operator(install)
        await _add_what_can_be_removed(install, team, partner)
        urls = list(await crawl(session, HOME, follows=lambda url: "/do/" not in url))
        urls += [f"{HOME}/automations/{row['id']}" for row in await team.items("/automations")]
        urls += [f"{HOME}/effects/{row['id']}" for row in await team.items("/effects", state="unknown")]
        urls += [f"{HOME}/approvals/{row['id']}" for row in await team.items("/approvals")]
        urls += [f"/admin/providers/{row['id']}" for row in await team.api.items("/providers")]
        await install.idle()
        async with take_snapshot(install) as snapshot:
            yield Panel(install, session, snapshot, urls, rooted(partner))
        print(install.output)


async def _start_without_a_coding_worker(install):
    """With a stored token, which can be replaced, and with no polling to meet a refusing service."""
    install.env |= {"REPODESK_SECRET_KEY": KEY, "TELEGRAM_BOT_TOKEN": None, "GITHUB_POLL_SECONDS": 3600}
    install.env["TELEGRAM_ALLOWED_USERS"] = ",".join(map(str, [OWNER, *MEMBERS[:3]]))
    await install.run("migrate")
    sealed = Vault(lambda: [KEY]).seal(install.telegram.token, "bot token")
    store = "INSERT INTO bot (id, created_at, version, sealed_token, username) VALUES ($1, now(), 1, $2, $3)"
    await install.sql(store, BOT_ROW_ID, sealed, install.telegram.bot_username)
    await asyncio.gather(install.start("api"), install.start("worker", "--queue", "chat"))


async def _add_what_can_be_removed(install, team, partner):
    api, app = team.api, install.github.create_app()
    for name in ("acme/docs", "acme/without-a-policy"):
        install.github.add_repository(name, files={"README.md": "Docs"})
    await api.put("/github/app", {"version": 0, "app_id": app.id, "private_key": app.private_key})
    await api.change("/deployment", paused=False)
    await team.put("/github/token", {"version": 0, "token": install.github.token})
    await team.post("/operators", {"name": partner.name})
    await team.post("/opencode/grants", {"user_id": OWNER})
    await team.post("/skills", {"files": {"SKILL.md": f"{SKILL}Briefly."}})
    for provider in await api.items("/providers"):
        await api.post(f"/providers/{provider['id']}/grants", {"operator": partner.name})
    (plugin,) = await api.items("/plugins")
    grant = {"plugin_id": plugin["id"], "revision": plugin["revision"], "tool": plugin["tools"][0]["name"]}
    await team.post("/plugin-grants", grant)
    await team.post("/automations", {"user_id": MEMBERS[2], "plan": {"repo": REPO, "events": ["releases"]}})
    seat = install.telegram.private(MEMBERS[2])
    await seat.tap(card := await _card_for(install, seat), "Approve")
    await install.telegram.until(lambda: "Approved and done" in card.text)
    await install.sql("UPDATE approvals SET expires_at = now() + interval '1 day'")
    for table in ("repositories", "groups", "selections"):
        await install.sql(f"UPDATE {table} SET from_settings = false")
    await install.sql(
        "INSERT INTO group_repositories (id, created_at, workspace_id, group_id, repository_id) "
        "SELECT gen_random_uuid(), now(), workspace_id, g.id, r.id "
        "FROM groups g JOIN repositories r USING (workspace_id) ON CONFLICT DO NOTHING"
    )


def _card_for(install, seat):
    return install.telegram.until(
        lambda: next((each for each in seat.bot_messages if "Set up this automation?" in each.text), None)
    )


def calls_outside(action):
    tags = schema()["paths"]["/api/admin" + action.path][action.method.lower()].get("tags", ())
    is_tagged = "calls outside" in tags and not action.path.startswith(("/providers", "/credentials"))
    tries_a_provider = (
        action.instead or action.fixed.get("verify") or action.path.endswith(("/test", "/discover"))
    )
    return is_tagged or tries_a_provider or action.key in CALL_OUTSIDE or action.key.startswith("propose-")


def refuse_everything(patch, install):
    for stand_in in (install.telegram, install.github, install.model):

        async def serve(operation, request, payload, carry_out):
            if operation == "getUpdates":
                return await carry_out()
            status = 403 if operation == "sendMessage" else 401
            words = "Forbidden: bot was blocked by the user" if status == 403 else "Unauthorized"
            body = {"ok": False, "error_code": status, "description": words, "error": {"message": words}}
            return web.json_response(body, status=status)

        patch.setattr(stand_in, "serve", serve)


@pytest.mark.parametrize("key", SITE.actions)
async def test_a_form_says_what_is_so_when_stale_empty_refused_outside_and_sent_twice(
    panel, key, monkeypatch
):
    action, values = SITE.actions[key], values_for(panel.install, key)
    form = await panel.open_form(key)

    if "version" in Schema(schema()).input(action.method, action.path).get("properties", ()):
        stale = re.sub(r"version=\d+", "version=9999", form.url), form.filled(values | {"version": 9999})
        assert "nothing was saved" in (await panel.submit(*stale))[0]

    if len(form.values) > len(form.emptied()):
        claim, entries = await panel.submit(form.url, form.emptied())
        if claim == "done" and action.method == "PATCH" and form.typed:
            assert any(entry["changes"] != "{}" for entry in entries), "it is done, and nothing differs"
        form = await panel.open_form(key) if entries else form

    if calls_outside(action):
        with monkeypatch.context() as patch:
            refuse_everything(patch, panel.install)
            if key == "discover-tools":  # its service is a program, which this makes fail
                await panel.snapshot.sql("UPDATE plugins SET timeout_seconds = 0.001")
            assert (await panel.submit(form.url, form.filled(values)))[0] != "done"
        form = await panel.open_form(key)

    claim, entries = await panel.submit(form.url, form.filled(values), times=2)
    assert claim == "done"
    assert len({entry["action"] for entry in entries}) == len(entries)
    assert await panel.submit(form.url, form.filled(values)) == (claim, entries)


async def test_a_colleague_is_offered_nothing_that_a_lock_a_pause_or_a_late_state_refuses(panel):
    async def prepare():
        await panel.snapshot.restore()
        await panel.snapshot.sql(HARD_STATES)

    await prepare()
    home = await crawl(panel.partner, HOME, follows=lambda url: "/do/" not in url)
    others = [url for url in panel.urls if "/automations/" in url]
    pages = [*home.values(), *[(await panel.partner.send("GET", url)).body for url in others]]
    links = {link for page in pages for link in links_in(page) if "/do/" in link}
    pages += [(await panel.partner.send("GET", link)).body for link in links]
    offered = {form.url: form for page in pages for form in forms_in(page) if "/do/" in form.url}
    assert len(offered) > 30

    refused = []
    for url, form in offered.items():
        await prepare()
        key = re.search(r"/do/([^?]+)", url)[1]
        values = form.filled(values_for(panel.install, key))
        reply = await panel.partner.send("POST", url, data=[(name, str(value)) for name, value in values])
        if reply.status >= 400:
            refused.append(f"{key}: {text_of(reply.body)[:300]}")
    assert refused == []
