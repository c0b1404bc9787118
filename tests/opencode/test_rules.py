import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.opencode.settings import OpenCodeSettings
from infra.opencode import wire
from infra.telegram.render import render
from models.failures import Problem
from models.opencode import texts as cards
from models.opencode.permissions import Allowance, is_covered, matches
from models.opencode.slash import arguments_of, command_name, find_command
from models.opencode.types import (
    Message,
    Option,
    Permission,
    Question,
    SlashCommand,
    TextPart,
    Todo,
    ToolUse,
    Transcript,
    transcript_of,
)
from models.telegram.parts import RichMode

# Repeated, so that a short example reaches every limit.
texts = st.builds(
    lambda text, times: text * times, st.text("😀a `*[\n<", max_size=6), st.sampled_from([1, 900])
)
todos = st.builds(lambda content: (Todo(content=content, status="pending"),) * 30, texts)
tools = st.builds(
    ToolUse,
    id=st.just("id"),
    tool=texts | st.just("bash"),
    subject=texts,
    output=texts,
    exit_code=st.none() | st.integers(0, 255),
    todos=st.none() | todos,
    subagent_session_id=st.just("child"),
)
many_tools = st.builds(lambda use, count: (use,) * count, tools, st.integers(0, 40))


def is_one_plain_message(markdown):
    [part] = render(markdown, RichMode.OFF, overflow_to_file=False)
    return {entity.type for entity in part.entities} <= {"bold", "code", "pre"}


@given(many_tools, texts, texts)
def test_a_progress_card_and_a_summary_always_fit_one_message(uses, note, live_text):
    steps = {"child": uses[0]} if uses else {}
    card = cards.progress_card(uses, "/p", 61, note=note, live_text=live_text, subagent_steps=steps)
    assert is_one_plain_message(card)
    transcript = Transcript(steps=(Message(id="m", tools=uses, tokens=1, agent=note, model=note),))
    assert is_one_plain_message(cards.tool_summary(transcript, "/p", 61, full=False))


@given(texts, texts, st.integers(0, 100))
def test_a_request_always_fits_one_message(first, second, count):
    request = Permission(
        id="p", session_id="s", kind=first, patterns=(first,), always=(second,), detail=second
    )
    assert is_one_plain_message(cards.permission_card(request, from_subagent=True, is_open=True))
    options = (Option(label=first, description=second),) * count
    assert is_one_plain_message(cards.question_card(Question(question=first, options=options), 0, 2))


def step(name, parent, finish="stop", **more):
    passages = (TextPart(id=name, text=name),)
    return Message(id=name, parent_id=parent, passages=passages, completed=True, finish=finish, **more)


def test_an_answer_is_followed_through_a_compaction_and_ends_at_the_next_prompt():
    messages = [
        Message(id="earlier"),
        Message(id="prompt"),
        step("late answer to the earlier one", "earlier"),
        step("looking", "prompt", "tool-calls"),
        Message(id="compact", housekeeping=True),
        step("a summary", "compact", housekeeping=True),
        Message(id="prompt again"),
        step("found", "prompt again"),
        Message(id="next"),
        step("not ours", "next"),
    ]
    assert transcript_of("prompt", messages).answer == "looking\n\nfound"
    assert not transcript_of("prompt", messages[:6]).concluded
    assert transcript_of("absent", messages) is None


def test_an_answer_that_is_followed_only_by_ticking_off_todos_is_not_folded_away():
    long, tick = "The whole answer. " * 20, ToolUse(id="t", tool="todowrite", state="completed", todos=())
    read = ToolUse(id="r", tool="read", state="completed")
    for use, conclusion in ((tick, f"{long.strip()}\n\nDone."), (read, "Done.")):
        steps = (step(long, "prompt", "tool-calls", tools=(use,)), step("Done.", "prompt"))
        assert Transcript(steps=steps).conclusion == conclusion


@pytest.mark.parametrize(
    ("kind", "commands", "covered"),
    [
        ("bash", ["git status"], True),
        ("bash", ["git status -s", "git status -s\n--long"], True),
        ("bash", ["git status", "rm -r build"], False),
        ("bash", ["git statuses"], False),
        ("bash", [], False),
        ("edit", ["git status"], False),
    ],
)
def test_always_covers_a_request_only_if_it_covers_each_of_its_commands(kind, commands, covered):
    request = Permission(id="p", session_id="s", kind=kind, patterns=commands)
    assert is_covered(request, [Allowance(kind="bash", pattern="git status *")]) == covered


@given(st.text("ab[]!-.\\^", max_size=6), st.text("ab[]!-.\\^", max_size=6))
def test_a_pattern_without_wildcards_matches_only_itself(pattern, other):
    assert matches(pattern, pattern)
    assert matches(other, pattern) == (other == pattern)


@pytest.mark.parametrize(
    ("typed", "name", "arguments"),
    [
        ("/Git_Commit@bot  all\nof it ", "git/commit", "all\nof it"),
        (" /git/commit", "git/commit", ""),
        ("/commands@bot /git/commit now", "git/commit", "now"),
        ("/git/commit, why?", None, None),
        ("/compact is broken", None, None),
        ("see /git/commit", None, None),
    ],
)
def test_a_command_is_recognized_as_people_type_it(typed, name, arguments):
    known = [SlashCommand(name="git/commit"), SlashCommand(name="compact")]
    found = find_command(command_name(typed) or "", known)
    assert ((found.name, arguments_of(typed)) if found else (None, None)) == (name, arguments)


def test_an_older_servers_permission_event_is_understood():
    body = {"id": "per_1", "sessionID": "ses_1", "type": "bash", "pattern": "ls *", "metadata": {}}
    asked = wire.read_event({"type": "permission.updated", "properties": body})
    assert (asked.request.kind, asked.request.patterns) == ("bash", ("ls *",))


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.lower() in OpenCodeSettings.model_fields]:
        monkeypatch.delenv(name)
    return tmp_path / ".env"


@pytest.mark.parametrize(
    ("line", "allowed"),
    [
        ("", {"read", "glob"}),
        ("PERMISSIONS_AUTO_ALLOW=", set()),
        ('PERMISSIONS_AUTO_ALLOW=" "\r', set()),
        ("PERMISSIONS_AUTO_ALLOW=Bash, READ,teleport", {"read", "bash"}),
    ],
)
def test_auto_allow_reads_as_people_type_it(env_file, line, allowed):
    env_file.write_text(f"{line}\nOPENCODE_PORT_START=\n")
    settings = OpenCodeSettings.load()
    assert set(filter(settings.allows_automatically, ["read", "glob", "bash", "teleport"])) == allowed
    assert settings.ports == range(4100, 4200)
    assert settings.project_base_path.is_absolute()


def test_a_malformed_setting_is_named(env_file):
    env_file.write_text("OPENCODE_IDLE_TIMEOUT_MS=soon\n")
    with pytest.raises(Problem, match=r"OPENCODE_IDLE_TIMEOUT_MS is not valid.*milliseconds"):
        OpenCodeSettings.load()
