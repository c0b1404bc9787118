"""What polling costs of GitHub's hourly limit, with a clock that the tests move."""

from datetime import UTC, datetime, timedelta

import pytest
from pydantic import SecretStr

from demo.github.accounts import Grant
from infra.github import polling
from infra.github.issues import get_issue
from infra.github.repositories import get_repository
from models.failures import NotSent
from models.github.events import PollState
from tests.github.test_polling import KINDS

LONG_AGO = datetime.now(UTC) - timedelta(days=3)
EVERY_READ = dict.fromkeys(("contents", "issues", "pull_requests", "actions", "statuses", "checks"), "read")


class Watcher:
    def __init__(self, hub, client, monkeypatch):
        self.hub, self.client, self.token = hub, client, hub.token
        self.state, self.info, self.ahead = PollState(), None, timedelta()
        self.wanted = dict.fromkeys(KINDS, datetime.now(UTC))
        watcher = self

        class Clock(datetime):
            @classmethod
            def now(cls, zone):
                return datetime.now(zone) + watcher.ahead

        monkeypatch.setattr(polling, "datetime", Clock)

    async def poll(self, after=timedelta()):
        self.ahead += after
        self.session = self.client.using(SecretStr(self.token))
        self.info = self.info or await get_repository(self.session, "acme/shop")
        self.session.keeps_reserve = True
        poll = polling.Poll(self.session, self.info, self.state, self.wanted)
        events, self.state = await poll.run(acts=True)
        return events

    async def counted_in_an_hour(self, each_time=lambda minute: None):
        """A poll every five minutes. One every 30 seconds adds only 304s, unless something is refused."""
        self.hub.used.clear()
        for minute in range(0, 60, 5):
            each_time(minute)
            await self.poll(timedelta(minutes=5))
        return self.hub.used.total()


@pytest.fixture
def watcher(hub, repo, client, monkeypatch):
    return Watcher(hub, client, monkeypatch)


async def test_a_fine_grained_token_hears_of_jobs_and_statuses_and_stops_asking_for_check_runs(
    hub, repo, watcher
):
    watcher.token = hub.limited_token(**EVERY_READ)
    repo.propose("Add coupons")
    await watcher.poll()
    repo.fail_job("main", "unit")
    repo.status("change-1", "jenkins", "error")

    checks = [event for event in await watcher.poll() if event.kind == "check_finished"]

    heard = {(event.check.name, event.check.has_failed, event.branch) for event in checks}
    assert heard == {("unit", True, "main"), ("jenkins", True, "change-1")}
    for _ in range(20):
        await watcher.poll(timedelta(seconds=30))
    assert 1 <= len(hub.calls_to("list_check_runs")) <= 4


async def test_a_token_that_may_read_nothing_costs_little_from_the_first_hour(hub, watcher):
    watcher.token = hub.limited_token()

    for _ in range(120):
        await watcher.poll(timedelta(seconds=30))

    assert 0 < hub.used.total() < 60


async def test_a_change_on_a_later_page_of_checks_is_heard_and_no_page_is_paid_for_twice(hub, repo, watcher):
    hub.largest_page = 2
    slow, *_ = [repo.check("main", f"job {number}", "success" if number else None) for number in range(5)]
    await watcher.poll()
    hub.used.clear()

    await watcher.poll()
    assert hub.used.total() == 0
    slow.conclusion, slow.completed_at = "failure", datetime.now(UTC)

    assert [event.check.name for event in await watcher.poll()] == ["job 0"]
    assert hub.used.total() == 1


@pytest.mark.slow
async def test_an_idle_repository_stays_under_sixty_though_its_token_changes(hub, repo, watcher):
    hub.largest_page = 10
    pulls = [repo.propose(f"Change {number}", at=LONG_AGO) for number in range(20)]
    for number, pull in enumerate(pulls):
        for job in range(1 if number else 25):
            repo.check(pull.head_sha, f"job {job}", "success" if number else "failure", at=LONG_AGO)
    release = repo.release("v1", at=LONG_AGO)
    await watcher.poll()

    def rotate_and_count_downloads(minute):
        release.body = f"{minute} downloads"
        if minute in (0, 40):
            watcher.token = hub.add_token(Grant(hub.user(hub.login)))

    assert await watcher.counted_in_an_hour(rotate_and_count_downloads) < 60
    await watcher.counted_in_an_hour()
    assert await watcher.counted_in_an_hour() == 0
    repo.check(pulls[0].head_sha, "job 0", "success", at=datetime.now(UTC) + watcher.ahead)
    assert [event.check.name for event in await watcher.poll()] == ["job 0"]


async def test_polling_leaves_the_end_of_the_hourly_limit_to_people(hub, repo, client, watcher):
    repo.open_issue("Slow cart")
    hub.hourly_limit, hub.used[hub.login] = 100, 77

    for _ in range(3):
        with pytest.raises(NotSent):
            await watcher.poll()

    assert hub.used[hub.login] == 80
    assert (await get_issue(client.using(SecretStr(hub.token)), "acme/shop", 1)).title == "Slow cart"


async def test_a_renamed_default_branch_stops_nothing_and_asks_for_the_new_name(repo, watcher):
    await watcher.poll()
    repo.rename_branch("main", "trunk")
    repo.open_issue("Slow cart")

    assert [event.kind for event in await watcher.poll()] == ["issue_opened"]
    assert watcher.session.has_moved
