import json

from hypothesis import given
from hypothesis import strategies as st

from activities.chat.history import with_distinct_ids
from activities.memory.findings import findings_in
from models.chat.context_window import shortened, tokens_of
from models.providers.completions import ToolCall, Turn
from models.text.search_terms import terms_of


@st.composite
def conversations(draw):
    turns = [Turn(role="user", text=draw(st.text(max_size=50)))]
    for ids in draw(st.lists(st.sets(st.sampled_from(["call_0", "call_1", "x"]), min_size=1), max_size=5)):
        calls = tuple(ToolCall(id=each, name="read", arguments="{}") for each in sorted(ids))
        turns.append(Turn(role="assistant", text="", tool_calls=calls))
        for call in calls:
            text = draw(st.sampled_from("aé数🙂")) * draw(st.integers(0, 3000))
            turns.append(Turn(role="tool", text=text, tool_call_id=call.id))
    return turns


@given(conversations(), st.integers(0, 8000))
def test_shortening_cuts_only_results_and_fits_whenever_it_can(turns, room):
    short = shortened(turns, room)

    assert [turn.tool_call_id for turn in short] == [turn.tool_call_id for turn in turns]
    assert [turn for turn in short if turn.role != "tool"] == [turn for turn in turns if turn.role != "tool"]
    assert tokens_of(short) <= max(room, tokens_of(shortened(turns, 0)))
    assert short == turns or tokens_of(turns) > room


@given(conversations(), st.integers(0, 20))
def test_repeated_call_ids_become_distinct_without_changing_what_came_before(turns, cut):
    distinct = list(with_distinct_ids(turns))

    called = [call.id for turn in distinct for call in turn.tool_calls]
    assert len(set(called)) == len(called)
    assert called == [turn.tool_call_id for turn in distinct if turn.role == "tool"]
    assert list(with_distinct_ids(turns[:cut])) == distinct[:cut]


@given(st.text())
def test_no_query_can_put_an_operator_into_a_search(query):
    for term in terms_of(query):
        assert not set(term.removesuffix(":*")[1:-1]) & set("'\\&|!()<>:* \0")


def test_only_well_formed_findings_with_real_sources_are_believed():
    entries = [
        {"text": "kept", "sources": [2]},
        {"text": "no source", "sources": []},
        {"text": "invented source", "sources": [3]},
        {"text": "not a kind", "sources": [1], "kind": "summary"},
        {"text": "x" * 501, "sources": [1]},
        "prose",
    ]

    assert [each.text for each in findings_in(json.dumps({"memories": entries}), rounds=2)] == ["kept"]
    assert findings_in("I found nothing } {", rounds=2) == []
