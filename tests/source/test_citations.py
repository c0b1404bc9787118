"""A link goes to the code that the model meant, or there is no link."""

import pytest

from demo.model import Use
from infra.telegram.render import render
from models.chat.citations import Source, link_citations
from tests.install import FILES, REPO
from tests.source.test_tools import BLOB, ask

HOME = f"https://github.com/{REPO}"
CART = "shop/cart.py"
COMMIT = "0a1b2c3d4e5f60718293a4b5c6d7e8f901234567"


def open_pull(repodesk, branch):
    """It replaces line 1 and removes the last two, so the same number means different code on each side."""
    changed = FILES[CART].replace("0.2", f"0.25  # {branch}").partition("    net")[0]
    return repodesk.repo.commit({CART: changed}, "Raise the tax", branch), repodesk.repo.open_pull(branch)


@pytest.mark.parametrize("tool", ["compare_refs", "read_pull_request_diff"])
async def test_a_line_seen_in_a_pull_request_and_on_main_links_only_where_the_answer_says(repodesk, tool):
    (head, pull), main = open_pull(repodesk, tool), repodesk.repo.head
    which = {"head": f"#{pull.number}"} if tool == "compare_refs" else {"number": pull.number}
    answer, _ = await ask(
        repodesk,
        f"cite: both sides by {tool}",
        [Use(tool, repo=REPO, **which), Use("read_file", repo=REPO, path=CART)],
        f"Not `{CART}:1`, but `{CART}:1@{head[:7]}` and {CART}:1@main.",
    )
    assert answer.links == [f"{BLOB}/{head}/{CART}#L1", f"{BLOB}/{main}/{CART}#L1"]


async def test_each_side_of_a_diff_links_to_its_commit_and_a_later_reading_steals_no_link(repodesk):
    (head, pull), main = open_pull(repodesk, "sides"), repodesk.repo.head
    member = repodesk.telegram.private(repodesk.member().user_id, topic_id=5)
    said = f"#{pull.number} ({head[:7]}, not 1234abc) changes `{CART}:1` from `{CART}:1@{main[:10]}`"
    said += f" and drops {CART}:5-6."
    repodesk.model.on("cite: the diff", Use("compare_refs", repo=REPO, head=f"PR {pull.number}"), said)
    member.say("cite: the diff")
    assert (await member.next_message()).links == [
        f"{HOME}/issues/{pull.number}",
        f"{HOME}/commit/{head}",
        f"{BLOB}/{head}/{CART}#L1",
        f"{BLOB}/{main}/{CART}#L1",
        f"{BLOB}/{main}/{CART}#L5-L6",
    ]
    again = f"Still `{CART}:1`, that is `{CART}:1@#{pull.number}`."
    repodesk.model.on("cite: now main", Use("read_file", repo=REPO, path=CART), again)
    member.say("cite: now main")
    assert (await member.next_message()).links == [f"{BLOB}/{head}/{CART}#L1"]


async def test_the_model_is_told_who_asks_and_their_time_zone(repodesk):
    member = repodesk.member()
    repodesk.model.on("asker:", "Hello.")
    for text in ("asker: first", "/timezone Tokyo", "asker: second"):
        member.say(text)
        await member.next_message()
    first, second = (call.system for call in repodesk.model.calls_about("asker:"))
    assert first.endswith(f"called {member.user['first_name']!r}. Their time zone is not set.")
    assert second.endswith("Their time zone is Asia/Tokyo.")


@pytest.mark.parametrize(
    ("answer", "repositories", "expected"),
    [
        ("Fixed in #12, (`#13`).", [HOME], [f"{HOME}/issues/12", f"{HOME}/issues/13"]),
        ("#12 or acme/api#3", [HOME, f"{HOME}2"], ["https://github.com/acme/api/issues/3"]),
        ("Since `0a1b2c3`.", [HOME], [f"{HOME}/commit/{COMMIT}"]),
        ("#333333, C#12, &#35;, #1st, `a #12`, 0a1b2c3f, 0a1b2c3.js, x/0a1b2c3", [HOME], []),
        ("```\n#12 0a1b2c3\n```", [HOME], []),
        ("[#12](https://example.com/a)", [HOME], ["https://example.com/a"]),
        (f"[there]({BLOB}/ffffff1/a.py#L1)", [HOME], []),
    ],
)
def test_issue_numbers_and_known_commits_become_links(answer, repositories, expected):
    read = Source(repository_url=HOME, commit=COMMIT, path="a.py", start=1, end=2)
    parts = render(link_citations(answer, [read, *map(Source.whole, repositories)]))
    assert [entity.url for part in parts for entity in part.entities if entity.url] == expected
