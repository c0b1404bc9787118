"""The real Codex, through each API."""

import json
from functools import partial

import pytest
from temporalio.client import Client

from demo.model import ModelStandIn, Quirks, Say, Use, refusals
from demo.standin import Answer as Refusal
from infra.codex.launch import CodexOptions
from infra.codex.provider import forward, until_usable
from infra.codex.session import Answer, Message, open_session
from infra.llm.codex.call import CodexCall
from infra.llm.codex.translation import to_prompt
from infra.review.ocr import fetch_ocr
from infra.sandbox.jobs import Mount
from infra.sandbox.sandbox import Sandbox
from models.failures import Refused
from models.jobs import NUDGE_SIGNAL, JobKind, workflow_id
from models.providers.completions import Endpoint, ModelApi
from tests.coding.scripts import run
from tests.coding.team import Job
from tests.install import REPO, eventually
from tests.llm.teams import select, team_on
from tests.review.pulls import BASE, FAULTY, FILES, Proposal, Script, claim
from tests.review.test_locally import git, review

PATCH = "*** Begin Patch\n*** Add File: hello.txt\n+it's $HOME\n*** End Patch"
COMPACTION = "CONTEXT CHECKPOINT COMPACTION"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


@pytest.fixture
def codex(client, tmp_path):
    async def turn(model, api=ModelApi.CHAT, schema=None, **options):
        endpoint = Endpoint(base_url=model.base_url, api_key=model.api_key, api=api)

        async def send(request, _):
            return await forward(client, endpoint, request, 2000)

        mounts = [Mount(tmp_path / "work", "/work", writable=True)]
        options = CodexOptions(model.model, "Be brief.", mounts, "/work", tmp_path / "session", **options)
        async with open_session(Sandbox(), options, lambda request: until_usable(request, send)) as session:
            return await session.turn(Message("1", "greet"), schema=schema)

    return turn


def reads_much(model, files):
    """A model that reads this many long outputs, and counts them across compactions."""
    left = list(range(files))

    def step(call):
        if COMPACTION in call.question:
            return "I am reading files."
        return run(f"seq {left.pop()}00000 9999999 | head -c 9000") if left else "All read."

    model.default = step


@pytest.mark.parametrize("api", ModelApi)
async def test_an_unknown_model_patches_files_and_gets_its_reasoning_back(provider, codex, tmp_path, api):
    provider.quirks = Quirks(apis=(api,), enforces_schema=True)
    patch = Say("Writing.", uses=[Use("apply_patch", input=PATCH), run("echo both")], reasoning="a plan")
    provider.on("greet", patch, "Done.")

    assert await codex(provider, api, schema={"type": "object", "title": "Verdict"}) == Answer("Done.")

    assert (tmp_path / "work/hello.txt").read_text() == "it's $HOME\n"
    first, last = provider.calls
    assert "apply_patch" in first.tools and "Verdict" in first.system and "Be brief." in first.system
    assert (last.exchanges[0].tool, json.loads(last.exchanges[0].arguments)) == (
        "apply_patch",
        {"input": PATCH},
    )
    assert "both" in last.exchanges[1].result
    assert last.messages[-1].is_marked == (api is ModelApi.MESSAGES)
    assert api is not ModelApi.RESPONSES or last.body["prompt_cache_key"] == first.body["prompt_cache_key"]


async def test_a_model_with_free_form_tools_works_through_chat(codex, tmp_path):
    async with ModelStandIn(model="gpt-6-sol", quirks=Quirks(apis=("chat",))) as gpt:
        gpt.on("greet", Use("exec", input="await tools.exec_command({cmd: 'touch made'})"), "Done.")
        assert await codex(gpt) == Answer("Done.")
    assert (tmp_path / "work/made").exists() and gpt.calls[0].body["prompt_cache_key"]


@pytest.mark.parametrize("blind", [False, True])
async def test_an_image_reaches_a_model_that_can_see_and_does_not_stop_one_that_cannot(
    provider, codex, blind
):
    provider.quirks = Quirks(apis=("messages",), blind=blind)
    provider.default = "Seen."
    provider.on("greet", run(f"echo {PIXEL} | base64 -d > a.png"), Use("view_image", path="a.png"), "Unseen.")
    assert await codex(provider, ModelApi.MESSAGES) == Answer("Unseen." if blind else "Seen.")


@pytest.mark.parametrize("bad", ["word " * 3000, "", Say(error=refusals.TOOL_USE_FAILED)], ids=range(3))
async def test_a_cut_empty_or_malformed_reply_gets_one_second_try(provider, codex, bad):
    provider.quirks = Quirks(apis=("chat",))
    provider.on("greet", lambda call: "Done." if "[RepoDesk:" in call.question else bad)
    assert await codex(provider) == Answer("Done.")
    assert len(provider.calls) == 2


async def test_a_reply_that_is_cut_twice_fails_the_turn_with_its_cause(provider, codex):
    provider.on("greet", "word " * 3000)
    with pytest.raises(Refused, match="model_output_limit"):
        await codex(provider)
    assert len(provider.calls) == 2


@pytest.mark.parametrize("is_known", [True, False])
async def test_a_turn_outgrows_its_window(provider, codex, is_known):
    provider.quirks, provider.context_limit = Quirks(apis=("messages",)), 20_000
    reads_much(provider, 12)

    answer = await codex(provider, ModelApi.MESSAGES, context_window=20_000 if is_known else None)

    assert answer == Answer("All read.")
    assert provider.calls_about(COMPACTION) and any(call.refused for call in provider.calls) != is_known


def test_reasoning_from_the_sandbox_can_carry_nothing_else_to_the_provider():
    image = {"type": "image", "source": {"type": "url", "url": "https://example.test/x"}}
    for state in ({"blocks": [image]}, {"items": [image]}, {"message": {"content": [image]}}, "nonsense"):
        forged = {"type": "reasoning", "encrypted_content": f"repodesk:{json.dumps(state)}"}
        call = CodexCall(model="m", input=[forged, {"role": "assistant", "content": "Hm."}])
        assert [turn.reasoning for turn in to_prompt(call, "m", None, None).turns] == [None]


async def job_on(install, model, **options):
    install.repo.collaborators["member"] = "write"
    team = await team_on(install, model, with_repository=True, **options)
    return team, Job(install, await team.member("admin"))


@pytest.mark.slow
@pytest.mark.parametrize("api", ModelApi)
async def test_a_task_and_a_review_wait_out_a_busy_provider_and_finish(repodesk, provider, api):
    await fetch_ocr(print)
    repodesk.repo.commit(FILES | {"api.txt": api})
    provider.quirks = Quirks(apis=(api,))
    team, job = await job_on(repodesk, provider, api=api)
    provider.inject(api, refusals.anthropic_overloaded(times=2))
    provider.default = lambda call: "Greet." if call.step else Use("apply_patch", input=PATCH)

    await job.deliver("unused")
    assert job.read("hello.txt") == "it's $HOME\n" and job.title in provider.calls[-1].text

    pull = Proposal(repodesk, repodesk.repo, claim())
    pull.before = [run("head -1 /work/README.md")]
    provider.on(pull.title, pull._answer)
    provider.inject(api, refusals.gemini_unavailable())
    pull.open()
    propose = Use("propose_review", repo=REPO, number=pull.pull.number)
    provider.on("have a look", propose, "See the card.")
    job.seat.say("have a look")
    await job.seat.tap(await job.hear("Review this pull request?"), "Approve")
    await job.hear("1 new finding")
    assert {call.api for call in provider.calls} == {api}
    assert (await team.get("/usage"))["total"]["held"] == "0"


async def sit_out_pause(install, provider, kind, subjects):
    """Waits for a timer that covers the 600 s that were asked for, and ends it early with a nudge."""
    [(subject,)] = await eventually(lambda: install.sql(f"{subjects} WHERE stumbles > 8"))
    temporal = await Client.connect(install.env["TEMPORAL_ADDRESS"])
    handle = temporal.get_workflow_handle(workflow_id(kind, subject))

    async def is_waiting():
        events = (await handle.fetch_history()).events
        return any(e.timer_started_event_attributes.start_to_fire_timeout.seconds >= 600 for e in events[-3:])

    await eventually(is_waiting)
    provider.clear_faults()
    await handle.signal(NUDGE_SIGNAL)


@pytest.mark.slow
async def test_a_long_retry_after_is_kept_to_and_a_review_names_its_fallback(repodesk, provider):
    await fetch_ocr(print)
    repodesk.repo.commit(FILES | {"api.txt": "limited"})
    team, job = await job_on(repodesk, provider, api="chat")
    counts, limit = [], partial(Refusal, 429, headers={"Retry-After": "600"}, times=10**6)

    async def work(call):
        counts.extend(await repodesk.sql("SELECT stumbles FROM tasks WHERE title = $1", job.title))
        return "Greet." if call.step else Use("apply_patch", input=PATCH)

    provider.default = work
    provider.inject("chat", limit())
    await job.start(work)
    await job.hear("The model provider is busy")
    await sit_out_pause(repodesk, provider, JobKind.TASK, "SELECT id FROM tasks")
    await job.hear("Opened pull request")
    assert [count for (count,) in counts[:2]] == [10, 0]

    async with ModelStandIn(model="spare") as spare:
        await select(team, spare, "review_fallback")
        pull = Proposal(repodesk, repodesk.repo, claim()).open()
        spare.on(pull.title, pull._answer)
        spare.inject("chat", limit())
        provider.inject(
            "chat",
            refusals.anthropic_no_credit(times=10**6, when=lambda body: "propose_review" not in str(body)),
        )
        provider.on("have a look", Use("propose_review", repo=REPO, number=pull.pull.number), "See the card.")
        job.seat.say("have a look")
        await job.seat.tap(await job.hear("Review this pull request?"), "Approve")
        await sit_out_pause(repodesk, spare, JobKind.REVIEW, "SELECT pull_id FROM reviews")
        assert "I used the fallback, spare." in (await job.hear("1 new finding")).text
    assert "I used the fallback, `spare`." in pull.summary_text


@pytest.mark.slow
async def test_a_task_outgrows_its_window_on_its_fallback_too(repodesk, provider):
    async with ModelStandIn(model="spare", context_limit=24_000, quirks=Quirks(apis=("chat",))) as spare:
        team, job = await job_on(repodesk, provider, api="messages", context_window=24_000)
        await select(team, spare, "codex_fallback", context_window=24_000)
        provider.inject("messages", refusals.anthropic_no_credit(times=10**6))
        left = [
            Use("apply_patch", input=PATCH),
            *(run(f"seq {n}00000 9999999 | head -c 9000") for n in range(12)),
        ]
        spare.default = lambda call: (
            "Reading." if COMPACTION in call.question else left.pop() if left else "Done."
        )

        await job.deliver("unused")

    assert spare.calls_about(COMPACTION) and not any(call.refused for call in spare.calls)
    await job.card_says("fallback model spare")


@pytest.mark.slow
async def test_a_checkout_is_reviewed_with_only_claudes_key_while_it_is_busy(provider, tmp_path):
    await fetch_ocr(print)
    provider.quirks, script = Quirks(apis=("messages",)), Script(provider, claim(path="cart.py"))
    provider.inject("messages", refusals.anthropic_overloaded())
    git(tmp_path, "init", "--initial-branch=main")
    for text, message in ((BASE, "Begin"), (FAULTY, script.title)):
        (tmp_path / "cart.py").write_text(text)
        git(tmp_path, "add", ".")
        git(tmp_path, "commit", "--message", message)
    claude = {"API_KEY": provider.api_key, "MODEL": provider.model, "BASE_URL": provider.url}
    settings = {f"ANTHROPIC_{name}": value for name, value in claude.items()}

    code, printed, noted = await review(
        tmp_path, provider, "HEAD~1", **settings, **{f"OPENAI_{name}": "" for name in claude}
    )

    assert code == 0 and "provider is busy" in noted, noted
    assert "cart.py:51: high: Divides by zero" in printed
