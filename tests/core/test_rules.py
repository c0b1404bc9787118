import pytest
from hypothesis import given
from hypothesis import strategies as st

from infra.telegram.render import render
from models.chat.citations import Source, link_citations
from models.github.types import repository_name

BLOB = "https://github.com/acme/shop/blob/abc123"


def read(path, start, end, repository="https://github.com/acme/shop"):
    return Source(repository_url=repository, commit="abc123", path=path, start=start, end=end)


def links(answer, *sources):
    return [e.url for part in render(link_citations(answer, sources)) for e in part.entities if e.url]


@pytest.mark.parametrize(
    "cited",
    [
        "src/cart.py:4-6",
        "`src/cart.py:4-6`",
        "(./src/cart.py:4–6).",
        "**`cart.py:L4-L6`**",
        "acme/shop/src/cart.py:4-6",
        "[`src/cart.py:4-6`](https://example.com/elsewhere)",
        "[the total](https://github.com/acme/shop/blob/main/src/cart.py#L4-L6)",
        "https://github.com/acme/shop/blob/main/src/cart.py#L4-L6",
    ],
)
def test_a_citation_is_linked_to_the_commit_however_the_model_wrote_it(cited):
    assert links(f"See {cited}", read("src/cart.py", 1, 4), read("src/cart.py", 5, 9)) == [
        f"{BLOB}/src/cart.py#L4-L6"
    ]


@pytest.mark.parametrize(
    "cited",
    [
        "src/cart.py:10",
        "src/cart.py:8-12",
        "src/cart.py:6-2",
        "src/login.py:1",
        "other/cart.py:2",
        "[src/login.py:1](https://github.com/acme/shop/blob/main/src/login.py)",
        "https://github.com/acme/shop/blob/main/src/login.py#L1",
        "\n```\nsrc/cart.py:2\n```",
    ],
)
def test_what_the_run_did_not_read_is_not_linked(cited):
    assert links(f"See {cited}", read("src/cart.py", 1, 9), read("src/cart.py", 11, 20)) == []


def test_a_path_that_two_repositories_share_is_linked_only_with_its_repository():
    sources = read("a.py", 1, 5), read("a.py", 1, 5, "https://github.com/acme/site")
    assert links("a.py:2 and acme/shop/a.py:3", *sources) == [f"{BLOB}/a.py#L3"]


def test_a_path_with_spaces_and_brackets_is_linked():
    assert links("`app/[id]/my page.tsx:2`", read("app/[id]/my page.tsx", 1, 5)) == [
        f"{BLOB}/app/%5Bid%5D/my%20page.tsx#L2"
    ]


spans = st.tuples(st.integers(1, 30), st.integers(0, 8)).map(lambda span: (span[0], sum(span)))


@given(st.lists(spans, max_size=6), spans)
def test_a_range_is_linked_exactly_when_each_of_its_lines_was_read(shown, cited):
    lines = {line for start, end in shown for line in range(start, end + 1)}
    linked = links(f"a.py:{cited[0]}-{cited[1]}", *(read("a.py", *span) for span in shown))
    assert bool(linked) == (set(range(cited[0], cited[1] + 1)) <= lines)


@given(st.text())
def test_an_answer_without_citations_is_left_as_it_is(answer):
    assert link_citations(answer, []) == answer


@pytest.mark.parametrize(
    "typed",
    [
        " acme/shop/ ",
        "acme/shop.git",
        "https://github.com/acme/shop",
        "github.com/acme/shop/pull/3?x=1",
        "git@github.com:acme/shop.git",
    ],
)
def test_a_repository_is_recognised_however_it_was_pasted(typed):
    assert repository_name(typed) == "acme/shop"
