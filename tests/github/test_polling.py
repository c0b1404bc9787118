import hmac
import json
from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr, TypeAdapter

from demo.standin import Answer
from infra.github.polling import Poll
from infra.github.repositories import get_repository
from infra.github.webhooks import has_valid_signature, read_delivery
from models.github.events import Commented, Event, IssueOpened, PollState, PullAction, ThreadResolved
from models.github.types import marker

KINDS = get_args(get_args(Event)[0])


class Poller:
    def __init__(self, session, kinds=KINDS):
        self.session, self.state, self.seen = session, PollState(), set()
        self.wanted = dict.fromkeys(kinds, datetime.now(UTC))

    async def news(self, acts=True):
        poll = Poll(self.session, await get_repository(self.session, "acme/shop"), self.state, self.wanted)
        events, self.state = await poll.run(acts=acts)
        new = [event for event in events if event.key not in self.seen]
        self.seen |= {event.key for event in new}
        return new


def day_in_the_life(repo):
    """Yields after each thing that people do."""
    yield (issue := repo.open_issue("Slow cart"))
    yield issue.label("bug")
    yield issue.assign("owner")
    yield issue.comment("Still slow")
    repo.commit({"cart.py": "fast\n"}, branch="fix")
    yield (pull := repo.open_pull("fix", draft=True))
    yield pull.mark_ready()
    yield pull.request_review("owner")
    yield repo.check("fix", "tests", "failure")
    yield pull.review("Not yet", "CHANGES_REQUESTED", by="owner")
    yield pull.comment_on_line("cart.py", 1, "Why?", by="owner")
    yield pull.comment("Because")
    yield repo.commit({"cart.py": "faster\n"}, branch="fix")
    yield pull.merge()
    yield repo.status("main", "jenkins", "success")
    yield issue.close()
    yield repo.release("v1")


def delivered(hub):
    read = (read_delivery(d.event, json.dumps(d.payload).encode())[1] for d in hub.webhooks.deliveries)
    return [event for event in read if event and not (event.kind == "pushed" and event.branch != "main")]


@pytest.fixture
def hooked(hub, repo):
    app = hub.create_app()
    app.webhook_url, hub.webhooks.paused = hub.url, True
    app.install(repo)


async def test_polling_tells_the_same_story_as_webhooks(hub, repo, session, hooked):
    poller = Poller(session)
    polled = await poller.news()
    for _ in day_in_the_life(repo):
        polled += await poller.news()

    def story(events):
        return [(event.kind, getattr(event, "action", "")) for event in events]

    assert sorted(story(polled)) == sorted(story(delivered(hub)))
    assert {type(event) for event in polled} == set(KINDS) - {ThreadResolved}
    assert [event.branch for event in polled if event.kind == "check_finished"] == ["fix", "main"]
    assert [event.comment.is_on_pull for event in polled if event.kind == "commented"] == [False, True]
    stored = TypeAdapter(list[Event])
    assert stored.validate_json(stored.dump_json(polled)) == polled


async def test_a_poll_that_backs_up_webhooks_repeats_none_of_them(hub, repo, session, hooked):
    poller = Poller(session)
    await poller.news(acts=False)
    for _ in day_in_the_life(repo):
        await poller.news(acts=False)

    assert len(poller.seen) == 14
    assert poller.seen <= {event.key for event in delivered(hub)}


async def test_a_quiet_repository_costs_only_not_modified_replies(hub, repo, session):
    repo.commit({"a": "b"}, branch="fix")
    repo.open_pull("fix")
    poller = Poller(session)
    await poller.news()
    hub.calls.clear()

    assert await poller.news() == []
    assert {call.status for call in hub.calls if call.operation != "get_repository"} == {304}


async def test_a_burst_longer_than_a_page_is_heard_in_order_and_the_past_is_not(hub, repo, session):
    hub.largest_page = 2
    yesterday = datetime.now(UTC) - timedelta(days=1)
    old = [repo.open_issue("Old", at=yesterday) for _ in range(9)]
    poller = Poller(session, [IssueOpened, Commented])
    for number in range(5):
        old[0].comment(str(number))

    assert [event.comment.body for event in await poller.news()] == list("01234")
    assert len(hub.calls_to("list_issues")) == 1


@pytest.mark.parametrize("refused", [None, "list_issues", "list_pulls"])
async def test_a_push_to_an_old_pull_request_is_told_from_a_comment_on_one(hub, repo, session, refused):
    yesterday = datetime.now(UTC) - timedelta(days=1)
    for branch in ("talked", "pushed"):
        repo.commit({"a": branch}, branch=branch)
        repo.open_pull(branch, at=yesterday)
    poller = Poller(session)
    if refused:
        refusal = hub.inject(refused, Answer(403, {"message": "Resource not accessible by integration"}))
        await poller.news()
        assert refusal.reached.is_set()
    await poller.news()
    repo.pulls[0].comment("Ping")
    repo.commit({"a": "again"}, branch="pushed")

    changes = [(e.action, e.pull.number) for e in await poller.news() if e.kind == "pull_changed"]
    assert changes == [(PullAction.PUSHED, 2)]


async def test_a_token_that_may_not_read_checks_still_hears_comments(hub, repo, client):
    poller = Poller(client.using(SecretStr(hub.limited_token(issues="read", contents="read"))))
    issue = repo.open_issue("Title")
    issue.comment(f"Ours\n\n{marker('1')}")
    issue.comment(f"> {marker('1')}\n\nTheirs")

    assert [event.is_echo for event in await poller.news()] == [False, True, False]


@given(st.binary(), st.text())
def test_only_the_sha256_of_the_very_body_is_a_signature(body, noise):
    secret = SecretStr("secret")
    good = "sha256=" + hmac.new(b"secret", body, "sha256").hexdigest()

    assert has_valid_signature(secret, body, good)
    assert not has_valid_signature(secret, body + b" ", good)
    assert not has_valid_signature(secret, body, "sha1=" + hmac.new(b"secret", body, "sha1").hexdigest())
    assert not has_valid_signature(secret, body, noise)
