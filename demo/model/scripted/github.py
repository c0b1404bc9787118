"""Questions about CI, the inbox, issues, pull requests and commits."""

from __future__ import annotations

import re

from demo.model.findings import excerpts, failure_lines, fenced
from demo.model.scripted.request import Request
from demo.model.steps import Step, Use
from demo.sample.changes import FAILING_TEST, SHIPPING_FIX

_CI = r"\b(ci|checks?|builds?|tests?)\b"
_FAILS = r"\b(fail\w*|red|broken?|pass\w*|green)\b"
_LISTS = {
    "read_inbox": r"\b(inbox|wait\w* (for|on) me|needs? (me|my)|on my plate)\b",
    "list_pull_requests": r"^\W*(what|which|list|show|any|are there)\b[\w' ]{0,20}\b(pull requests|prs)\b",
    "list_issues": r"^\W*(what|which|list|show|any|are there)\b[\w' ]{0,20}\b(issues|bugs)\b",
    "list_releases": r"\b(latest|last|list|what|which)\b[\w' ]{0,12}\breleases?\b",
    "list_commits": r"\bwhat (has )?changed\b|\b(latest|last|recent) commits?\b",
}
_LISTED = 12


def answer(request: Request) -> Step | None:
    is_about_ci = request.find(_FAILS) and (request.numbers or request.find(_CI)) and not request.attached
    if is_about_ci and request.find(r"^\W*(why|what|is|are|did|does|do|explain|show)\b"):
        return _explain_ci(request)
    if request.numbers:
        if not request.call.step:
            return Use("read_issue", repo=request.repo, number=request.numbers[0])
        heading, _, rest = _without_addresses(request.result[:2500]).partition("\n")
        return request.error or f"I am a scripted model, so I can only quote GitHub.\n\n{heading}\n\n{rest}"
    if (tool := next((tool for tool, words in _LISTS.items() if request.find(words)), None)) is None:
        return None
    if not request.call.step:
        return Use(tool) if tool == "read_inbox" else Use(tool, repo=request.repo)
    lines = _without_addresses(request.result).partition("\n\nChecks on ")[0].splitlines()
    items = [f"- {line}" for line in lines if line.strip() and not line.startswith("Their GitHub login")]
    return request.error or "\n".join([*items[:_LISTED], *["- …"] * (len(items) > _LISTED)])


def _explain_ci(request: Request) -> Step:
    call = request.call
    commit = request.find(r"\b[0-9a-f]{7,40}\b")
    ref = f"#{request.numbers[0]}" if request.numbers else commit[0] if commit else ""
    if not call.step:
        return Use("read_ci", repo=request.repo, ref=ref)
    report = call.tool_results[0]
    if request.error and call.step == 1:
        return request.error
    if FAILING_TEST in report and call.step == 1:
        return Use("read_file", repo=request.repo, path=SHIPPING_FIX.path, ref=ref or None)
    log = "\n".join(line.removeprefix("> ") for line in report.splitlines() if line.startswith("> "))
    evidence = fenced("\n".join(failure_lines(log))) if log else ""
    for excerpt in excerpts(call):
        if line := excerpt.number_of(SHIPPING_FIX.old):
            cause = (
                f"An order of exactly 50 is still charged for shipping. {excerpt.cite(line, line)} "
                "compares with `>`, and the test expects `>=`."
            )
            return f"{cause}\n\n{evidence}"
    advice = "" if log or ref else "Name a pull request to see its checks, as in “Why does #5 fail?”."
    return "\n\n".join(filter(None, [report.partition("\n")[0], evidence, advice]))


def _without_addresses(text: str) -> str:
    """Numbers and hashes become links anyway."""
    return re.sub(r" https?://\S+", "", text)
