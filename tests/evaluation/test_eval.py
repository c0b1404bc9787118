"""`repodesk eval` in a checkout, with a scripted good model and a scripted bad one."""

import json
import re
from decimal import Decimal

import pytest

from cli.evaluation import run
from cli.evaluation.candidates import candidates
from cli.evaluation.cases import Case, from_file, from_history
from cli.evaluation.kind import Kind
from cli.evaluation.spending import Candidate
from demo.model import ModelStandIn, Use, refusals
from infra.review.ocr import fetch_ocr
from models.failures import Problem
from models.providers.completions import Endpoint
from models.providers.prices import Prices
from tests.install import Process, clean_environment
from tests.review.pulls import BASE, FAULT, FAULTY, claim
from tests.source.origin import Origin

FIXED = FAULTY.replace(FAULT, "    return total / len(items) if items else 0")
LOGIN = "def sign_in(name, password):\n    return check(name, password)\n"
MODELS = ("--model", "good, bad", "--price", "good=$3,15", "--price", "bad=1,2")


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    origin = Origin(tmp_path_factory.mktemp("eval") / "shop")
    origin.commit({"cart.py": FAULTY, "login.py": LOGIN, "README.md": "Shop"}, "Begin the whole shop")
    origin.commit({"login.py": LOGIN + "# lock\n"}, "Lock an account after a wrong password\n\nAcked-by: a")
    origin.commit({"README.md": "A shop"}, "Describe the shop in more words")
    origin.commit({"login.py": LOGIN}, "Take the note out of login.py")
    origin.commit({"cart.py": FIXED, "test_cart.py": "average([])"}, "Fix the average of no items")
    return origin


@pytest.fixture
async def model():
    async with ModelStandIn() as model:
        model.models |= {"good": {}, "bad": {}, "claude-x": {}}
        yield model


async def evaluate(checkout, model, tmp_path, *arguments):
    settings = {"OPENAI_API_KEY": model.api_key, "OPENAI_BASE_URL": model.base_url, "OPENAI_MODEL": "good"}
    logs = checkout.folder / ".git" / tmp_path.name  # a process runs in the folder of its logs
    logs.mkdir(exist_ok=True)
    process = Process(["eval", *arguments], clean_environment() | settings, logs, str(len(model.calls)))
    return await (await process.start()).ended()


def answering(call):
    """The good one searches, and cites the first passage. The bad one guesses."""
    if call.body["model"] == "bad":
        return "At 12:30, probably `cart.py:1`."
    if call.body["model"] == "claude-x":  # it goes in circles
        is_told = "Answer now" in "".join(call.tool_results)
        return f"See `{call.tool_results[0].split()[0]}`." if is_told else Use("find_code", query="average")
    if not call.step:
        question = call.question.partition("\n\n")[2]
        return [Use("find_code", query=question), Use("git_history", repo="team/project", ref="main")]
    return f"See `{call.tool_results[0].split()[0]}`."


@pytest.mark.slow
async def test_answers_tell_a_good_model_from_a_bad_one_and_stop_at_the_cap(checkout, model, tmp_path):
    model.default = answering
    done = await evaluate(checkout, model, tmp_path, *MODELS)
    assert done.code == 0, done.output
    assert re.search(r"good +2/2 +2/2 +0 +0 +4 .*\nbad +0/2 +0/2 +0 +0 +2 ", done.stdout)
    assert "2 cases for each of good, bad. Spending cap: $5.00 in all.\n[1/2]" in done.output
    history = model.calls[1].tool_results[1]
    assert "Take the note" in history and "Fix the average" not in history

    first_case = sum(call.usage.input_tokens * 3 + call.usage.output_tokens * 15 for call in model.calls[:2])
    cap = Decimal(16_384 * 15 + model.calls[1].usage.input_tokens * 7 + first_case // 2) / 10**6
    capped = await evaluate(checkout, model, tmp_path, *MODELS, "--max-cost", f"${cap}", "--format", "JSON")
    report = json.loads(capped.stdout)
    assert capped.code == 1 and "Only 1 of 2" in report["stopped"] and Decimal(report["spent"]) <= cap
    assert Decimal(report["models"][0]["cost"]) == Decimal(first_case) / 10**6


async def test_a_model_is_steered_and_cached_as_in_a_chat(checkout, model, tmp_path):
    model.default = answering
    model.inject("chat", refusals.groq_tool_use_failed())
    endpoint, prices = Endpoint(base_url=model.base_url, api_key=model.api_key), Prices(input=1, output=1)
    case = Case(commit=checkout.git("rev-parse", "HEAD"), question="The average?", files=("cart.py",))
    claude = Candidate("claude-x", endpoint, prices, 1000, None)

    report = await run.evaluate(checkout.folder / ".git", Kind.ANSWERS, [case], [claude], Decimal(1))

    assert [(result.found, result.calls) for result in report.results] == [(True, 6)]
    assert model.calls[-1].messages[-1].is_marked


@pytest.mark.slow
async def test_reviews_tell_a_good_model_from_a_bad_one(checkout, model, tmp_path):
    def reviewing(call):
        if call.question.startswith("Try to refute"):
            return json.dumps({"verdicts": [{"id": "new-1", "stands": True}]})
        elsewhere = [claim(BASE.split("\n")[0], path="cart.py"), claim("eval(x)", path="cart.py")]
        findings = [claim(path="cart.py")] if call.body["model"] == "good" else elsewhere
        return json.dumps({"summary": "It changes the average.", "findings": findings})

    await fetch_ocr(print)
    model.default = reviewing
    done = await evaluate(checkout, model, tmp_path, "reviews", *MODELS)
    assert re.search(r"good +1/1 +1/1 +0 +0 +2 .*\nbad +0/1 +1/2 +1 +0 +2 ", done.stdout), done.output
    assert FAULT in model.calls[0].question
    assert not any("Fix the average" in call.text or "test_cart" in call.text for call in model.calls)
    assert checkout.git("status", "--porcelain") == "" and "dangling" not in checkout.git("fsck")


async def test_cases_leave_out_what_is_no_code_or_gives_itself_away_and_read_back_as_saved(
    checkout, tmp_path
):
    git_dir, file = checkout.folder / ".git", tmp_path / "cases.jsonl"
    cases = await from_history(git_dir, Kind.ANSWERS, 10)
    assert [(case.commit, case.question, case.files) for case in cases] == [
        (checkout.git("rev-parse", "HEAD~1"), "Fix the average of no items", ("cart.py",)),
        (checkout.git("rev-parse", "HEAD~4"), "Lock an account after a wrong password", ("login.py",)),
    ]
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        file.write_bytes("".join(f" {case.model_dump_json()}\r\n\r\n" for case in cases).encode(encoding))
        assert await from_file(git_dir, Kind.ANSWERS, file) == cases


@pytest.mark.parametrize(
    ("kind", "line", "why"),
    [
        (Kind.ANSWERS, "question,files", "line 2: Invalid JSON"),
        (Kind.ANSWERS, '{"question": "Why?", "file": "cart.py"}', "file Extra inputs"),
        (Kind.ANSWERS, '{"question": "Why?", "files": ["kart.py"]}', "Did you mean cart.py"),
        (Kind.ANSWERS, '{"commit": "mian", "question": "Why?", "files": ["cart.py"]}', "no commit 'mian'"),
        (Kind.REVIEWS, '{"files": ["./login.py"]}', "nothing to undo"),
    ],
)
async def test_a_bad_case_is_named_by_its_line(checkout, tmp_path, kind, line, why):
    (tmp_path / "cases.jsonl").write_text(f"\n{line}")
    with pytest.raises(Problem, match=why):
        await from_file(checkout.folder / ".git", kind, tmp_path / "cases.jsonl")


def test_a_model_without_a_known_price_is_not_run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Problem, match="needs the price of home-made"):
        candidates(["home-made"], [])
    with pytest.raises(Problem, match="is no price"):
        candidates(["home-made"], ["home-made=cheap"])
    assert candidates(["home-made"], ["home-made = 0, 0"])[0].prices.is_free
