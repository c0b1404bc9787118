"""The calls that are not answers to a person: recaps, summaries, memory, and whom a message is for."""

import json
import re

from demo.model.calls import Call

_DECIDED = re.compile(r"\b(decided|agreed|let's|we will|we'll)\b", re.I)
_TAKEN_ON = re.compile(r"\b(I will|I'll|to-?do)\b", re.I)


def answer(call: Call) -> str | None:
    if call.system.startswith("You help write a software team's recap"):
        return _recap(call.question)
    if call.system.startswith("You keep the running summary"):
        return "A scripted model cannot summarize, so the earlier part of this conversation is left out."
    if call.system.startswith("You keep the long-term memory"):
        return json.dumps({"memories": []})
    if call.system.startswith("An assistant has just answered"):
        return "other"
    return None


def _recap(material: str) -> str:
    merged = re.findall(r"^- merged: (.+?)(?:\. Description: .*)?$", material, re.M)
    said = re.findall(r"^\[(\w+)\] [^:\n]+: (.+)", material, re.M)
    news = f"Merged: {'; '.join(merged[:3])}. " if merged else ""
    return json.dumps(
        {
            "summary": f"{news}A scripted model wrote this line. The lists below come from RepoDesk.",
            "decisions": [{"text": text, "message": code} for code, text in said if _DECIDED.search(text)],
            "todos": [{"text": text, "message": code} for code, text in said if _TAKEN_ON.search(text)],
        }
    )
