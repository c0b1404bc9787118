"""The demo's model. It is not AI: it picks tools by rule, and quotes what they return."""

import re

from demo.model import coder
from demo.model.calls import Call
from demo.model.scripted import background, code, github, proposals, reviewer, schedules
from demo.model.scripted.request import HINT, Request
from demo.model.steps import Step

_GREETING = re.compile(r"\W*(hi|hello|hey|thanks|thank you)( there)?\W*", re.I)
# In this order: "Remind me to merge #6" is a reminder, and "Why does #5 fail?" is no question about code.
_RULES = (schedules.propose, proposals.propose, github.answer, code.answer)


def scripted_model(call: Call) -> Step:
    if "ask_person" in call.tools:
        return coder.as_codex(call)
    if reviewer.is_review(call):
        return reviewer.answer(call)
    if (reply := background.answer(call)) is not None:
        return reply
    if (request := Request.of(call)) is None:
        return "I am a scripted model, and I can only answer by searching a connected repository."
    if _GREETING.fullmatch(request.words):
        return f"Hello! I am a scripted model that answers from **{request.repo}**. {HINT}"
    for rule in _RULES:
        if step := rule(request):
            return step
    return f"I am a scripted model, not AI, and I did not understand that. {HINT}"
