import csv
import html
import re
from collections import Counter
from urllib.parse import unquote

import pytest
from playwright.async_api import expect
from starlette.routing import compile_path

from api.panel.layout import Facts
from api.panel.schema import Schema
from api.panel.site import Site
from tests.admin.client import PASSWORD, Api, claimed_operator
from tests.admin.routes import application, schema
from tests.install import GROUP, open_install
from tests.panel.furnished import MARKUP, PRIVATE, furnish
from tests.panel.html_forms import API_TEXT, crawl, kind_of, text_of
from tests.panel.tab import claimed

HOME = "/admin/workspaces/default"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site():
    return Site(application())


@pytest.fixture(scope="module")
async def team(servers, tmp_path_factory):
    async with open_install(tmp_path_factory.mktemp("panel"), servers) as install:
        yield await furnish(install)
        print(install.output)


@pytest.fixture(scope="module")
async def session(team):
    return await claimed(team.install)


@pytest.fixture
async def inside(tab, session):
    await tab.sign_in(session)
    return tab


@pytest.fixture(scope="module")
async def crawled(session):
    return await crawl(session, HOME, f"{HOME}/setup")


def test_every_page_and_action_names_a_route_and_fields_that_exist(site):
    api = Schema(schema())
    actions = {id(action): action for page in site.pages for action in page.actions}.values()

    assert [key for key, count in Counter(action.key for action in actions).items() if count > 1] == []
    for action in actions:
        assert api.operation(action.method, action.path), action.title
        fields = api.input(action.method, action.path).get("properties", {})
        assert {*action.only.split(), *action.fixed, *action.carry} <= set(fields), action.title
    for block in (block for page in site.pages for block in page.blocks if isinstance(block, Facts)):
        reply = api.operation("GET", block.path)["responses"]["200"]["content"]["application/json"]["schema"]
        rows = getattr(block, "within", None)
        for field in set(block.fields.split()) - (
            {"access", "what"} if getattr(block, "extend", None) else set()
        ):
            shape = api.resolve(reply)
            shape = shape if rows is None else api.resolve(shape["properties"][rows or "items"]["items"])
            for part in field.split("."):
                shape = api.resolve(shape["properties"][part]) if "properties" in shape else shape


@pytest.mark.timeout(900)  # some forty pages, twice each
async def test_every_page_is_sound_on_a_desktop_and_a_phone(site, crawled, inside, team):
    findings = []
    for page in site.pages:
        pattern = compile_path(f"/admin{page.path}")[0]
        url = next((url for url in crawled if pattern.match(url.partition("?")[0])), None)
        assert url, f"no link leads to {page.path}"
        await inside.page.goto(team.install.url + url)
        findings += await inside.inspect("-".join(re.findall(r"\w+", page.path.replace("_id", ""))))
    for key in ("change-the-coding-policy", "propose-a-schedule", "remove-this-member"):
        await inside.page.goto(team.install.url + next(url for url in crawled if key in url))
        findings += await inside.inspect(key)

    assert findings == []


async def test_peoples_text_stays_text_and_private_text_and_secrets_are_on_no_page(crawled, session, team):
    install, pages = team.install, list(crawled.values())
    pages += [
        (await session.send("GET", f"{HOME}/runs/{run['id']}")).body for run in await team.items("/runs")
    ]
    everything = "".join(pages)

    assert sum(html.escape(MARKUP) in page for page in pages) >= 5
    assert "How is the total computed?" in everything
    for hidden in (MARKUP, PRIVATE, install.model.api_key, install.telegram.token, install.github.token):
        assert hidden not in everything
    policy = (await session.send("GET", HOME)).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


async def test_no_page_shows_an_error_code_or_an_id_in_place_of_a_name(crawled):
    pages = {url: text_of(body) for url, body in crawled.items() if "/logs" not in url}

    assert {url: found[0] for url, text in pages.items() if (found := API_TEXT.search(text))} == {}
    assert [url for url, text in pages.items() if str(GROUP) in text] == []
    ids = r"(?<![\w-])[0-9a-f]{8}(-[0-9a-f]{4}){3}-"  # a workflow's id has a prefix, and no name
    assert [url for url, text in pages.items() if re.search(ids, text)] == []
    assert len(re.findall("<a ", crawled[HOME].partition("<nav")[2].partition("<form")[0])) <= 9


async def test_what_needs_a_person_leads_to_where_it_is_settled(inside, team):
    page = inside.page
    await page.goto(team.install.url + "/admin")
    for concern in ("1 parked update", "% of the monthly budget"):
        await inside.sees(concern)

    await inside.click("2 uncertain effects in “default”")
    await page.get_by_role("row").filter(has_text="model").get_by_role("link").click()
    await inside.click("Enter the real charge")
    await inside.submit({"Cost": "a little"}, refused=422)
    await inside.sees_beside("Cost", "decimal")
    await inside.submit({"Cost": " 0.25 "})
    await inside.click("Overview")
    await inside.click("1 uncertain effect in “default”")
    await page.locator("tbody a").click()
    await inside.click("Record that it happened")
    await inside.submit({"Note": "It arrived."})

    assert await team.items("/effects", state="unknown") == []
    assert [charge["amount"] for charge in await team.items("/charges", state="verified")] == ["0.25"]


async def test_a_stale_edit_says_so_and_keeps_what_was_typed(inside, team):
    await inside.page.goto(f"{team.install.url}{HOME}/settings")
    await inside.click("Edit")
    await team.change(timezone="Asia/Tokyo")

    await inside.submit({"Name": "Renamed"}, refused=409)

    await inside.sees("Someone changed this after you opened it")
    await expect(inside.page.get_by_label("Name")).to_have_value("Renamed")
    await inside.click("See how it is now")
    await inside.click("Edit")
    await inside.submit({"Name": "Renamed"})
    assert [(await team.get())[name] for name in ("name", "timezone")] == ["Renamed", "Asia/Tokyo"]


async def test_saving_any_edit_as_it_stands_is_accepted_and_changes_nothing(site, crawled, inside, team):
    needs_a_secret = ("password", "key", "token", "app-by-hand", "the-server", "select-a-model")
    before = await team.items("/coding-policies"), await team.items("/members")
    edits = [url for url, body in crawled.items() if ">Save<" in body and "/do/" in url]
    edits = [url for url in edits if not kind_of(url).endswith(needs_a_secret) and "ownership" not in url]
    for url in edits:
        await inside.page.goto(team.install.url + url)
        await inside.click("Save")
        await expect(inside.page.locator(".notice"), url).to_contain_text(re.compile("Done|card was sent"))

    after = await team.items("/coding-policies"), await team.items("/members")
    assert len(edits) >= 7
    assert re.sub(r"'version': \d+", "", str(after)) == re.sub(r"'version': \d+", "", str(before))


async def test_on_a_phone_a_removal_waits_for_its_confirmation_and_locked_rows_offer_none(inside, team):
    page = inside.page
    await team.post("/members", {"user_id": 777, "name": "Leaver"})
    await page.set_viewport_size({"width": 390, "height": 844})
    await page.goto(team.install.url + HOME)
    await inside.click("Menu")
    await inside.go("Team")
    await expect(page.get_by_role("row").filter(has_text="locked").get_by_role("link")).to_have_count(0)

    await page.get_by_role("row").filter(has_text="Leaver").get_by_role("link", name="Remove").click()
    await inside.sees("Remove this member?")
    assert await team.items("/members", user_id=777)
    await inside.click("Remove this member")

    await inside.sees("Done")
    assert not await team.items("/members", user_id=777)


async def test_a_plugins_tool_is_granted_a_revision_approved_and_older_rows_loaded(inside, team):
    page = inside.page
    await page.goto(f"{team.install.url}{HOME}/plugins")
    for name in ("notes", "Grant", "Grant this tool", "Assistant", "Instructions", "Be brief."):
        await inside.click(name)
    await expect(page.locator(".diff .good").first).to_contain_text("+")
    await inside.click("Approve")
    for user_id in range(9000, 9050):
        await team.post("/members", {"user_id": user_id})
    await inside.go("Team")
    await inside.click("Show older")

    await expect(page.locator("#table0 tbody tr")).to_have_count(len(await team.items("/members")))
    assert [grant["in_force"] for grant in await team.items("/plugin-grants")] == [True]
    assert [each["approved"] for each in await team.items("/instructions")] == [2]


async def test_the_export_holds_every_charge_and_no_formula(team, crawled, session):
    await team.install.sql("UPDATE charges SET model = '=HYPERLINK(\"x\");@SUM(1)'")
    (url,) = re.findall(r'href="([^"]+/export[^"]+)"', crawled[f"{HOME}/usage"])

    rows = list(csv.DictReader((await session.send("GET", url)).body.removeprefix("\ufeff").splitlines()))

    assert {row["id"] for row in rows} == {charge["id"] for charge in await team.items("/charges")}
    assert {row["model"] for row in rows} == {'\'=HYPERLINK("x");@SUM(1)'}


async def test_a_timeline_sums_every_charge_and_an_effect_finds_its_own_among_hundreds(team, session):
    sql = team.install.sql
    (first,) = await sql(
        "SELECT * FROM charges WHERE subject_id IN (SELECT id FROM runs) AND state IN ('unknown', 'verified')"
    )
    reopen = "UPDATE {} SET state = $2 WHERE id = $1"
    (effect_state,) = await sql("SELECT state FROM effects WHERE id = $1", first["effect_id"])
    await sql(reopen.format("charges"), first["id"], "unknown")  # another test may have settled it
    await sql(reopen.format("effects"), first["effect_id"], "unknown")
    await sql(
        """INSERT INTO charges SELECT (jsonb_populate_record(c, jsonb_build_object(
            'id', 'ffffffff-ffff-7fff-8fff-' || lpad(n::text, 12, '0'),
            'effect_id', gen_random_uuid(), 'amount', 1
        ))).* FROM charges c, generate_series(1, 250) n WHERE id = $1""",
        first["id"],
    )
    try:
        run = await session.send("GET", f"{HOME}/runs/{first['subject_id']}")
        effect = await session.send("GET", f"{HOME}/effects/{first['effect_id']}")
    finally:
        await sql("DELETE FROM charges WHERE id::text LIKE 'ffffffff-%'")
        await sql(reopen.format("charges"), first["id"], first["state"])
        await sql(reopen.format("effects"), first["effect_id"], effect_state["state"])

    assert "Cost: $250." in run.body
    assert f"charge_id={first['id']}" in effect.body


async def test_a_refused_plugin_keeps_what_was_typed_but_not_its_secrets(session):
    typed = {"name": "Not a name!", "server.command": "notes", "server.env": "TOKEN=hunter2"}
    typed |= {"server.headers": "Authorization=hunter2", "csrf_token": session.headers["X-CSRF-Token"]}

    refused = await session.send("POST", "/admin/do/install-a-plugin", data=typed)

    assert refused.status == 422 and 'value="notes"' in refused.body
    assert "hunter2" not in refused.body and "Enter these again" in refused.body


async def test_signing_in_again_leads_back_to_the_same_page_and_never_to_signing_out(team):
    lapsed = Api(team.install, prefix="", headers=(await claimed_operator(team.install)).headers)
    for _ in range(2):
        left = await lapsed.send(
            "POST", "/admin/sign-out", data={"csrf_token": lapsed.headers["X-CSRF-Token"]}
        )
        assert left.headers["Location"] == "/admin/sign-in"

    asked = await lapsed.send("GET", f"{HOME}/runs", state="failed")
    assert unquote(asked.headers["Location"]) == f"/admin/sign-in?next={HOME}/runs?state=failed"


async def test_the_panel_refuses_whom_the_api_refuses(team, crawled, session):
    install = team.install
    outsider = Api(install, prefix="", headers=(await claimed_operator(install)).headers)
    for url in crawled:
        assert (
            (await Api(install, prefix="").send("GET", url)).headers["Location"].startswith("/admin/sign-in")
        )
        if "default" in url.partition("?")[0] or "workspace_id=default" in url:
            assert (await outsider.send("GET", url)).status == 404, url
    assert (await outsider.send("GET", "/admin/deployment")).status == 403
    assert "You have none yet" in (await outsider.send("GET", "/admin/workspaces")).body

    create, token = (
        "/admin/do/create-a-token",
        {"csrf_token": session.headers["X-CSRF-Token"], "label": "forged"},
    )
    assert (await session.send("POST", create, data=token | {"csrf_token": "é"})).status == 403
    assert (await session.send("POST", create, data=token, headers={"Origin": "null"})).status == 403
    assert "forged" not in str(await team.api.items("/operator/tokens"))
    assert "rdt_" in (await session.send("POST", create, data=token)).body
    for strange in (
        "/admin/nothing",
        "/admin/static/..",
        "/admin/do/change-role?workspace_id=default&member_id=../x",
    ):
        assert (await session.send("GET", strange)).status in (303, 404)
    form = {"name": "admin", "password": PASSWORD}
    elsewhere = await Api(install, prefix="").send("POST", "/admin/sign-in", data=form, next="//example.com")
    assert elsewhere.headers["Location"] == "/admin"


async def test_a_new_workspace_begins_with_its_set_up_and_is_deleted_only_with_its_slug(inside, team):
    await inside.page.goto(f"{team.install.url}/admin/workspaces")
    await inside.click("New workspace")
    await inside.submit({"Name": "Short lived"})
    await inside.sees("Test and use this model")
    for name in ("Settings", "Delete"):
        await inside.click(name)

    await inside.submit({"Slug": "default"}, refused=422)
    await inside.sees_beside("Slug", "short-lived")
    await inside.submit({"Slug": "short-lived"})

    assert [each["slug"] for each in await team.api.items("/workspaces")] == ["default"]
