import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from demo.standin import Answer
from infra.github import ci
from infra.github.apps import as_app, create_installation_token
from infra.github.history import list_commits
from infra.github.issues import list_issues
from infra.github.reviews import resolved_threads
from infra.github.webhooks import read_delivery
from models.github.logs import JobLog
from models.github.types import Scope

NAME = "acme/shop"
NOISE = "".join(f"fetching dependency number {number} of many\n" for number in range(300))

# Each in its runner's own form, with the words that a person needs from it.
FAILURES = {
    "pytest": (
        "\x1b[31m_______ test_total _______\x1b[0m\n\n    def test_total():\n"
        ">   assert total(cart) == 12\nE       assert 11.99 == 12\n\ntests/test_cart.py:8: AssertionError\n"
        f"{NOISE}FAILED tests/test_cart.py::test_total - assert...\n",
        ["tests/test_cart.py::test_total", "assert 11.99 == 12", "tests/test_cart.py:8"],
    ),
    "jest": (
        "FAIL src/cart.test.js\n  ● cart › rounds the total\n\n    expect(received).toBe(expected)\n\n"
        "    Expected: 12\n    Received: 11.99\n\n      at Object.toBe (src/cart.test.js:8:25)\n",
        ["cart › rounds the total", "Received: 11.99", "src/cart.test.js:8"],
    ),
    "go": (
        "=== RUN   TestTotal\n    cart_test.go:14: got 11.99, want 12\n--- FAIL: TestTotal (0.00s)\nFAIL\n",
        ["--- FAIL: TestTotal", "cart_test.go:14: got 11.99"],
    ),
    "cargo": (
        "test cart::total ... FAILED\n\nfailures:\n\n---- cart::total stdout ----\n"
        "thread 'cart::total' panicked at src/cart.rs:21:9:\nassertion `left == right` failed\n"
        "  left: 1199\n right: 1200\n",
        ["cart::total", "src/cart.rs:21", "left: 1199"],
    ),
    "maven": (
        "[ERROR] shop.CartTest.total -- Time elapsed: 0.01 s <<< FAILURE!\n"
        "org.opentest4j.AssertionFailedError: expected: <12> but was: <11>\n"
        "\tat org.junit.jupiter.api.Assertions.assertEquals(Assertions.java:531)\n"
        "\tat shop.CartTest.total(CartTest.java:17)\n",
        ["shop.CartTest.total", "expected: <12> but was: <11>", "CartTest.java:17"],
    ),
}


@pytest.mark.parametrize("runner", FAILURES)
async def test_a_failure_in_the_middle_of_a_log_is_found_and_cleaned(repo, session, runner):
    output, needed = FAILURES[runner]
    repo.fail_job("main", "unit", NOISE + output + NOISE, step="Run make test")

    [failure] = await ci.failed_checks(session, NAME, repo.head)

    assert [words for words in needed if words not in failure.excerpt] == []
    assert failure.step == "Run make test" and len(failure.excerpt) <= 3000
    assert not any(junk in failure.report for junk in ("\x1b", "0000Z", "##[", "orphan", "\ufeff"))


@given(
    st.lists(st.sampled_from(["E   x", "##[error]no", "##[group]Run a", "FAIL b"]) | st.text()),
    st.integers(0, 400),
)
def test_an_excerpt_of_anything_keeps_to_its_length_and_pages_lose_no_line(lines, length):
    log = JobLog.parse("\n".join(lines))
    pages, start = [], 1
    while start <= log.last_number:
        text, start = log.window(start, 2001)
        pages.append(text)

    assert len(log.excerpt(length)) <= length
    assert "\n".join(pages) == "\n".join(log.lines)


async def test_of_a_long_log_the_end_is_kept_and_an_endless_one_is_cut(repo, session, monkeypatch):
    job = repo.fail_job("main", "unit", NOISE * 100 + FAILURES["go"][0])
    monkeypatch.setattr(ci, "LOG_BYTES_KEPT", 10_000)

    log = await ci.read_log(session, NAME, job.id)
    assert log.first_number > 1 and log.last_number == job.log.count(b"\n") and "TestTotal" in log.excerpt()

    monkeypatch.setattr(ci, "LOG_BYTES_READ", 100_000)
    assert "its end was not read" in (await ci.failed_checks(session, NAME, repo.head))[0].report


async def test_each_kind_of_token_gets_what_it_may_read_and_is_told_what_it_may_not(hub, repo, client):
    repo.fail_job("main", "unit", "E   boom").annotate("cart.py", 3, "Too slow")
    repo.check("main", "coverage", "failure", "Fell to 71%")
    repo.status("main", "jenkins", "pending")
    repo.status("main", "jenkins", "error", "Agent lost")
    app = hub.create_app()
    installation = app.install(repo)
    installation.accepted = {k: v for k, v in app.permissions.items() if k not in ("actions", "statuses")}
    as_the_app = as_app(client, app.id, SecretStr(app.private_key))
    old_app = await create_installation_token(as_the_app, installation.id, repo.id, Scope.READ)

    async def seen_by(token):
        found = await ci.failed_checks(client.using(SecretStr(token)), NAME, repo.head)
        return {failure.check.name: failure.report for failure in found}

    classic = await seen_by(hub.token)
    assert "cart.py:3: Too slow" in classic["unit"] and "E   boom" in classic["unit"]
    assert (classic["coverage"], classic["jenkins"]) == ("Fell to 71%", "Agent lost")
    fine = await seen_by(hub.limited_token(actions="read", statuses="read", checks="read"))
    assert fine.keys() == {"unit", "jenkins"} and "E   boom" in fine["unit"]
    old = await seen_by(old_app.token.get_secret_value())
    assert old.keys() == {"unit", "coverage"} and "Actions (read)" in old["unit"]
    blind = await ci.read_checks(client.using(SecretStr(hub.limited_token())), NAME, repo.head)
    assert blind.state == "unknown"


async def test_a_log_is_fetched_without_the_token_and_an_expired_one_is_named(hub, repo, session):
    job = repo.fail_job("main", "unit", "E   boom")
    await ci.read_log(session, NAME, job.id)
    [download] = hub.calls_to("download_job_log")
    job.log_expired = True

    assert download.status == 200 and hub.token not in str([download.request.headers, download.request.url])
    assert "has expired" in (await ci.failed_checks(session, NAME, repo.head))[0].report


async def test_one_odd_item_or_character_fails_no_list_and_no_webhook(hub, repo, session):
    repo.empty_authors.add("importer")
    repo.commit({"a": "b"}, by="importer")
    half = repo.open_issue("Cut in half \ud83d, whole \U0001f600")
    hub.inject("list_issues", Answer(200, [{"id": "odd"}, None, half.issue_json()]))
    delivery = json.dumps({"action": "opened", "issue": half.issue_json()}).encode()

    assert [bool(commit.author) async for commit in list_commits(session, NAME)] == [False, True]
    titles = [issue.title async for issue in list_issues(session, NAME)]
    assert (
        titles
        == [read_delivery("issues", delivery)[1].issue.title]
        == ["Cut in half \ufffd, whole \U0001f600"]
    )


async def test_resolved_threads_are_read_from_every_page(hub, repo, session):
    hub.largest_page = 1
    pull = repo.propose("Change", {"new.py": "a\nb\n"})
    _, second = pull.comment_on_line("new.py", 1, "Why?"), pull.comment_on_line("new.py", 2, "And this?")
    second.reply("Because").resolve(by="owner")

    resolved = await resolved_threads(session, NAME, pull.number)

    assert {first: (by.id, by.login) for first, by in resolved.items()} == {
        second.id: (hub.user("owner").id, "owner")
    }
