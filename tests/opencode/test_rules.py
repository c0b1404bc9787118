import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.opencode.settings import OpenCodeSettings
from infra.opencode import wire
from infra.telegram.render import render
from models.failures import Problem
from models.opencode import texts as cards
from models.opencode.types import (
    Message,
    Option,
    Permission,
    Question,
    TextPart,
    ToolUse,
    Transcript,
    transcript_of,
)
from models.telegram.parts import RichMode

# Repeated, so that a short example reaches every limit.
texts = st.builds(
    lambda text, times: text * times, st.text("😀a `*[\n<", max_size=6), st.sampled_from([1, 900])
)
tools = st.builds(ToolUse, id=st.just("id"), tool=texts, subject=texts, output=texts)
many_tools = st.builds(lambda use, count: (use,) * count, tools, st.integers(0, 40))


def is_one_plain_message(markdown):
    [part] = render(markdown, RichMode.OFF, overflow_to_file=False)
    return {entity.type for entity in part.entities} <= {"bold", "code", "pre"}


@given(many_tools, texts, texts)
def test_a_progress_card_and_a_summary_always_fit_one_message(uses, note, live_text):
    assert is_one_plain_message(cards.progress_card(uses, "/p", 61, note=note, live_text=live_text))
    transcript = Transcript(steps=(Message(id="m", tools=uses),))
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
