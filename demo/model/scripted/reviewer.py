"""The scripted model's part in a review. It finds the sample project's bug, and no other."""

import json
import re

from demo.model.calls import Call, Json
from demo.model.steps import Step, Use
from demo.sample.changes import DISCOUNT_FAILURE, DISCOUNT_FINDING, DISCOUNT_FIX

_BUG = re.compile(re.escape(DISCOUNT_FIX.old.strip()) + "$", re.M)
_SCRIPTED = "A scripted model wrote this. It knows one bug of the demo's sample project, and finds no other."


def is_review(call: Call) -> bool:
    return "You review a proposed change" in call.system


def answer(call: Call) -> Step:
    if call.step == 0:
        return Use("exec_command", cmd=f"cat -n /work/{DISCOUNT_FIX.path}")
    found = re.search(rf"^ *(\d+)\s+{_BUG.pattern}", call.tool_results[0], re.M)
    place = (
        {"path": DISCOUNT_FIX.path, "start_line": int(found[1]), "end_line": int(found[1])} if found else None
    )
    return json.dumps(_reply(call.question, place))


def _reply(question: str, bug: Json | None) -> Json:
    if question.startswith("Try to refute"):
        findings = [json.loads(line) for line in re.findall(r'^\{"id".*', question, re.M)]
        reason = f"The line is {'still there' if bug else 'gone'}."
        return {"verdicts": [{"id": each["id"], "reason": reason, "stands": bool(bug)} for each in findings]}
    if question.startswith("Answer this question"):
        return {"answer": DISCOUNT_FAILURE if bug else _SCRIPTED, "citations": [bug] if bug else []}
    finding = {
        "side": "new",
        "quote": DISCOUNT_FIX.old.rstrip(),
        "severity": "critical",
        "title": DISCOUNT_FINDING,
        "failure": DISCOUNT_FAILURE,
        "suggestion": DISCOUNT_FIX.new.rstrip(),
    }
    return {"summary": _SCRIPTED, "findings": [bug | finding] if bug and _BUG.search(question) else []}
