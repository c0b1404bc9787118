"""The scripted model's part in a coding task. It cannot program, so it has Codex write the request down."""

import re
import shlex

from demo.model.calls import Call
from demo.model.steps import Step, Use

WANTS_CHANGE = re.compile(r"\W*(please\s+)?(add|fix|change|implement|rename|remove|update|write)\s+\S", re.I)
_NOTES = "REQUESTS.md"


def propose_task(call: Call, repo: str) -> Step:
    if call.step:
        return (
            f"I proposed this as a task on **{repo}**. The tool reported:\n\n> {call.tool_results[-1][:400]}"
        )
    request = " ".join(call.question.split())
    return Use("propose_task", repo=repo, title=request[:80], body=request[:2000])


def as_codex(call: Call) -> Step:
    said = re.findall(r"writes:\n#? ?(.+)", call.question)
    if not said:
        return "I am a scripted model, so I cannot repair that."
    if call.step == 0:
        return Use("exec_command", cmd="git log --oneline -3")
    if call.step == 1:
        return Use("exec_command", cmd=f"printf '%s\\n' {shlex.quote('- ' + said[-1])} >> {_NOTES}")
    return (
        f"Note the request in {_NOTES}\n\nI am a scripted model and cannot program, so I only wrote it down."
    )
