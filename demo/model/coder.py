"""The scripted model's part in a coding task.

It knows a few changes to the sample project. For any other request it has Codex write the request down.
"""

import re
import shlex

from demo.model.calls import Call
from demo.model.findings import after_proposal
from demo.model.steps import Step, Use
from demo.sample.changes import KNOWN_CHANGES, Edit, KnownChange

WANTS_CHANGE = re.compile(
    r"\W*(please\s+)?(add|fix|change|implement|rename|remove|round|update|write)\s+\S", re.I
)
_NOTES = "REQUESTS.md"


def propose_task(call: Call, repo: str, words: str = "", issue: int | None = None) -> Step:
    request = " ".join((words or call.question).split())
    about = {"issue": issue} if issue else {}
    return after_proposal(call, "the task") or Use(
        "propose_task", repo=repo, title=request[:80], body=request[:2000], **about
    )


def as_codex(call: Call) -> Step:
    said = re.findall(r"writes:\n(.+?)(?=\n\n[^\n]+(?: writes| reports| said):\n|\Z)", call.question, re.S)
    if not said:
        return "I am a scripted model, so I cannot repair that."
    request = said[-1]
    wanted = [change for change in KNOWN_CHANGES if re.search(change.asked_by, request, re.I)]
    if call.step == 0:
        edits = [edit for change in wanted for edit in (*change.edits, change.builds_on) if edit]
        paths = " ".join(sorted({edit.path for edit in edits}))
        return Use("exec_command", cmd=f"cat {paths}" if paths else "git log --oneline -3")
    known = next((change for change in wanted if _applies(change, call.tool_results[0])), None)
    if known and call.step == 1:
        return Use("exec_command", cmd=f"apply_patch <<'END'\n{_patch(known.edits)}\nEND")
    if known:
        return f"{known.summary}\n\nI am a scripted model, and this is one of the few changes that I know."
    if call.step == 1:
        line = "- " + request.partition("\n")[0].removeprefix("# ")
        return Use("exec_command", cmd=f"printf '%s\\n' {shlex.quote(line)} >> {_NOTES}")
    return (
        f"Note the request in {_NOTES}\n\nI am a scripted model and cannot program, so I only wrote it down."
    )


def _applies(change: KnownChange, files: str) -> bool:
    is_ready = change.builds_on is None or change.builds_on.new in files
    return is_ready and all(edit.old in files and edit.new not in files for edit in change.edits)


def _patch(edits: tuple[Edit, ...]) -> str:
    lines = ["*** Begin Patch"]
    for path, old, new in edits:
        lines += [f"*** Update File: {path}", "@@"]
        lines += [*(f"-{line}" for line in old.splitlines()), *(f"+{line}" for line in new.splitlines())]
    return "\n".join([*lines, "*** End Patch"])
