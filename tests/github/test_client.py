import socket
from datetime import UTC, datetime

import pytest
from pydantic import SecretStr

from demo.github import GitHubStandIn, primary_rate_limit, secondary_rate_limit
from demo.standin import Answer, HangUp
from infra.github import GitHub
from infra.github.issues import create_issue, find_issue, get_issue, list_issues
from infra.github.repositories import get_repository
from models.failures import NotSent, Refused, Uncertain
from models.github.types import GitHubCause, RepositoryInfo

MARKER = "<!-- repodesk:1 -->"


async def test_an_issue_is_created_under_the_tokens_account(hub, repo, session):
    published = await create_issue(session, "acme/shop", "Fix the cart", "It is empty.")

    [issue] = repo.issues
    assert (issue.title, issue.body, issue.user.login) == ("Fix the cart", "It is empty.", hub.login)
    assert (published.number, published.url) == (1, issue.html_url)


@pytest.mark.parametrize("fault", [lambda: Answer(502, after=True), lambda: HangUp(after=True)])
async def test_a_write_with_a_lost_reply_is_sent_once_and_found_by_its_marker(hub, repo, session, fault):
    hub.largest_page = 2
    started = datetime.now(UTC)
    repo.open_issue("Copied before", MARKER, by="stranger")
    hub.inject("create_issue", fault())

    with pytest.raises(Uncertain):
        await create_issue(session, "acme/shop", "Ours", f"Text\n{MARKER}")
    repo.issues[1].close()
    for by in ("stranger", hub.login, "stranger", "stranger"):
        repo.open_issue("Copied after", MARKER, by=by)

    assert (await find_issue(session, "acme/shop", MARKER, started)).number == 2
    assert len(hub.calls_to("create_issue")) == 1


async def test_a_copied_marker_is_not_taken_for_our_issue(repo, session):
    repo.open_issue("Forged", MARKER, by="stranger")

    assert await find_issue(session, "acme/shop", MARKER, datetime.now(UTC)) is None


@pytest.mark.parametrize(
    ("limit", "least", "most"),
    [
        (lambda: primary_rate_limit(900), 800, 900),
        (lambda: secondary_rate_limit(30), 30, 30),
        (lambda: secondary_rate_limit(None), 60, 60),
        (lambda: Answer(429), 60, 60),
    ],
)
async def test_a_rate_limit_says_how_long_to_wait_and_holds_the_token_back(
    hub, repo, session, limit, least, most
):
    hub.inject("create_issue", limit())

    with pytest.raises(NotSent) as first:
        await create_issue(session, "acme/shop", "Title", "")
    with pytest.raises(NotSent, match=GitHubCause.RATE_LIMIT):
        await get_repository(session, "acme/shop")

    assert least <= first.value.retry_after <= most
    assert hub.calls == []


async def test_each_refusal_has_its_cause(hub, repo, client, session):
    async def cause(session, name="acme/shop", title="Title", body=""):
        with pytest.raises(Refused) as refused:
            await create_issue(session, name, title, body)
        return refused.value.cause

    assert await cause(client.using(SecretStr("ghp_wrong"))) == GitHubCause.BAD_TOKEN
    assert await cause(client.using(SecretStr("ghp_é\n"))) == GitHubCause.BAD_TOKEN
    assert await cause(client.using(SecretStr(hub.user("stranger").token))) == GitHubCause.NOT_FOUND
    assert await cause(client.using(SecretStr(hub.limited_token(issues="read")))) == GitHubCause.FORBIDDEN
    assert await cause(session, name="acme/other/../shop") == GitHubCause.NOT_FOUND
    assert await cause(session, title=" ") == GitHubCause.INVALID
    assert await cause(session, body="x" * 65_537) == GitHubCause.INVALID
    repo.has_issues = False
    assert await cause(session) == GitHubCause.GONE
    assert repo.issues == []


async def test_a_write_that_never_connected_can_be_tried_again():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client = GitHub(f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(NotSent, match=GitHubCause.UNREACHABLE):
            await create_issue(client.using(SecretStr("t")), "acme/shop", "Title", "")
        await client.close()


@pytest.mark.parametrize("fault", [lambda: Answer(502), lambda: Answer(200, "<html>"), HangUp])
async def test_a_read_is_never_uncertain(hub, repo, session, fault):
    hub.inject("get_repository", fault())

    with pytest.raises(NotSent):
        await get_repository(session, "acme/shop")


async def test_a_renamed_repository_is_read_under_its_new_name_but_not_written_under_the_old(repo, session):
    repo.rename("acme/store")

    assert (await get_repository(session, "acme/shop")).full_name == "acme/store"
    with pytest.raises(Refused, match=GitHubCause.MOVED):
        await create_issue(session, "acme/shop", "Title", "")


async def test_a_read_follows_its_own_repository_through_a_rename_and_no_other(hub, repo, session):
    secret = hub.add_repository("acme/secret")
    repo.open_issue("Ours")
    secret.open_issue("Transferred")
    repo.rename("acme/store")
    session.within(repo.id)

    assert (await get_issue(session, "acme/shop", 1)).title == "Ours"
    hub.inject("get_issue", Answer(301, {}, {"Location": f"{hub.url}/repositories/{secret.id}/issues/1"}))
    with pytest.raises(Refused, match=GitHubCause.MOVED):
        await get_issue(session, "acme/store", 1)


async def test_the_token_does_not_follow_a_link_to_another_host(hub, repo, session):
    async with GitHubStandIn() as other:
        link = {"Link": f'<{other.url}/repos/acme/shop/issues>; rel="next"'}
        hub.inject("list_issues", Answer(200, [], link))

        with pytest.raises(Refused, match=GitHubCause.MOVED):
            [issue async for issue in list_issues(session, "acme/shop")]
        assert other.calls == []


async def test_a_conditional_read_returns_only_what_changed(repo, session):
    first = await session.get_if_changed("/repos/acme/shop", RepositoryInfo, None)
    assert await session.get_if_changed("/repos/acme/shop", RepositoryInfo, first.etag) is None

    repo.private = False
    assert not (await session.get_if_changed("/repos/acme/shop", RepositoryInfo, first.etag)).value.private


@pytest.mark.parametrize(
    ("api", "web"),
    [
        ("https://api.github.com/", "https://github.com"),
        ("https://api.example.com/api/v3", "https://api.example.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
    ],
)
def test_the_sign_in_host_follows_from_the_api_address(api, web):
    assert GitHub(api).web_url == web
