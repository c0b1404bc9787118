"""The stand-in GitHub's web pages, on the sample project."""

import re
from html import unescape
from urllib.parse import urldefrag, urljoin

import aiohttp
import pytest
from playwright.async_api import expect

from demo.github import GitHubStandIn
from demo.sample.story import add_sample

HOSTILE = '<script>x()</script><img src=x onerror=x()> [x](javascript:x()) <a href="javascript:x()">y</a>'


@pytest.fixture(scope="module")
async def sample():
    async with GitHubStandIn(html_host="https://github.example.com") as github:
        sample = add_sample(github)
        repo, pull = sample.repo, sample.to_review
        repo.fail_job(sample.failing.head_sha, log="\x1b[31mAssertionError: 4.5 != 0\x1b[0m")
        repo.pass_job(sample.ready.head_sha)
        repo.status(pull.head_sha, "jenkins", "pending", url="javascript:alert(1)")
        repo.release("v1.0", "The **first** one.")
        repo.commit({"a b#.txt": "x\r\n", "logo.png": b"\0\1"}, branch="repodesk/draft")
        repo.open_pull("repodesk/draft", f"Draft {HOSTILE}", draft=True)
        pull.comment(
            f"**Bold**, like #1 and [this]({repo.html_url}/pull/5). {HOSTILE}\n\n<!-- hidden:marker -->"
        )
        pull.comment_on_line("shop/discounts.py", 8, "Too much off.").reply("x" * 300)
        yield sample


def address(sample, path):
    return f"{sample.repo.github.url}/acme/shop{path}"


async def get(url, **options):
    async with aiohttp.request("GET", url, **options) as reply:
        return reply.status, await reply.text()


async def test_every_link_of_a_page_leads_to_a_page(sample):
    waiting, seen = [address(sample, path) for path in ("", "/compare/main...repodesk/draft")], set()
    while waiting:
        status, html = await get(url := waiting.pop())
        assert (url, status) == (url, 200)
        if not re.search(r"/(tree|blob|commit)/[0-9a-f]{40}", url):  # or it would walk every commit's tree
            found = {
                urldefrag(urljoin(url, unescape(to))).url for to in re.findall(r'<a href="([^"]*)"', html)
            }
            assert all(each.startswith(sample.repo.github.url) for each in found)
            waiting, seen = [*waiting, *found - seen], seen | found

    assert {address(sample, path) for path in ("/releases/tag/v1.0", "/pull/7", "/issues/3")} <= seen


@pytest.mark.parametrize(
    ("path", "numbers"),
    [
        ("/pulls", [8, 6, 5, 4]),
        ("/pulls?q=is%3Amerged", [7]),
        ("/pulls?q=is:open+Author:LEAD", [6, 5]),
        ("/issues?q=is%3Aissue", [3, 2, 1]),
        ("/issues?q=is%3Aclosed", []),
        ("/issues?q=label:bug+rounded", [1]),
    ],
)
async def test_a_list_shows_what_its_search_asks_for(sample, path, numbers):
    _, html = await get(address(sample, path))

    assert list(map(int, re.findall(r"<small>#(\d+) by", html))) == numbers


@pytest.mark.parametrize(
    "path",
    ["/pull/99", "/blob/main/no.py", "/tree/--help", "/commit/abc", "/actions/runs/1", "/releases/tag/v9"],
)
async def test_what_is_not_there_gets_a_page_that_says_so(sample, path):
    status, html = await get(address(sample, path))

    assert (status, "There is nothing at this address." in html) == (404, True)


async def test_another_site_cannot_read_the_repository(sample):
    assert (await get(address(sample, "/blob/main/README.md"), headers={"Host": "example.com"}))[0] == 403


async def test_on_a_phone_pages_show_markdown_states_and_anchors(sample, phone):
    async def visit(url):
        await phone.goto(url.replace("https://github.example.com", sample.repo.github.url))
        assert await phone.evaluate("document.documentElement.scrollWidth") <= 390
        return phone.locator("main")

    main = await visit(sample.to_review.comments[0].html_url)
    await expect(main.locator(":target strong")).to_have_text("Bold")
    await expect(main.get_by_role("link", name="#1")).to_have_attribute("href", "/acme/shop/issues/1")
    await expect(main.get_by_role("link", name="this")).to_have_attribute("href", "/acme/shop/pull/5")
    await expect(main.locator("script, img, [href^=javascript]")).to_have_count(0)
    assert "hidden:marker" not in await phone.content()
    await expect(
        (await visit(sample.to_review.review_comments[0].html_url)).locator(":target")
    ).to_contain_text("Too much off.")

    rows = (await visit(address(sample, "/pulls"))).get_by_role("listitem")
    await expect(rows).to_contain_text(
        ["Draft Draft <script>", "✓ passed approved: teammate", "✗ failed", "● running"]
    )
    await expect(await visit(sample.ready.html_url)).to_contain_text("Ready to merge")
    await (await visit(sample.failing.html_url)).get_by_role("link", name="Details").click()
    await expect(main.locator(".log")).to_have_text("Run pytest AssertionError: 4.5 != 0")

    await visit(address(sample, "/blob/main/shop/cart.py#L18-L20"))
    await expect(main.locator(".cited")).to_contain_text(["def total", "with tax", "return subtotal"])
    await expect(main.locator(".cited").first).to_be_in_viewport()


async def test_a_sign_in_code_is_entered_as_a_person_types_it(sample):
    github = sample.repo.github
    app = github.create_app()
    async with aiohttp.ClientSession(github.url) as http:
        await http.post("/login/device/code", json={"client_id": app.client_id})
        [code] = app.device_codes
        for typed, outcome in (("0000", "not known"), (f" {code.user_code.lower()} ", "Connected")):
            reply = await http.post("/login/device", data={"login": "teammate", "code": typed})
            assert outcome in await reply.text()

    assert code.approved_by.login == "teammate"
