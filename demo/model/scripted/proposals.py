"""Requests that end in a card: issues, comments, reviews, changes on GitHub and coding tasks."""

from __future__ import annotations

import re

from demo.model import coder
from demo.model.calls import Json
from demo.model.findings import after_proposal
from demo.model.scripted.request import Request, numbers_in
from demo.model.steps import Step, Use

_OPENING = r"^\W*(?:(?:please|can you|could you|now)\s+)*"
_REFERENCE = r"(?:(?:\S+/\S+?)?#|(?:issue|pull request|pr)\s+#?)\d{1,9}\b"
_ISSUE = (
    r"\b(?:open|file|create|raise|propose|draft)\s+(?:an?\s+|the\s+)?(?:new\s+)?(?:github\s+)?(?:issue|bug)\b"
    r"(?:\s+(?:in|on|for)\s+\S+/[^\s:]+)?[\s:,-]*(?:(?:about|for|that|titled|called|saying|to)\b)?[\s:]*(.*)"
)
_COMMENT = (
    rf"{_OPENING}(?:(?:add|post|leave) a )?comment (?:on|to) {_REFERENCE}[\s:,.-]*(?:(?:that|saying)\b)?(.*)"
)
# Each action of `propose_changes` with its wording. A group holds its value.
_CHANGES = {
    "merge": r"(?:(squash|rebase)(?:[- ]| and )?)?merge\b",
    "approve": r"approve\b",
    "request_changes": rf"request changes (?:on|to) {_REFERENCE}[\s:,]*(.*)",
    "request_review": r"(?:ask|request) (?:a review (?:from|by) )?@?([\w-]+) .*",
    "close": r"close\b(?:.*?(duplicate)s? of (?:issue )?#?\d+|.*?\b(not planned))?",
    "reopen": r"re-?open\b",
    "label": rf"label (?:(?:it|them|{_REFERENCE}|and\b)[\s,]*)+(?:as |with )?(?:an? )?\W?([\w -]*\w)",
    "assign": r"assign\b.*? to @?([\w-]+)",
    "ready": r"mark\b.*\bready\b",
    "rerun": r"re-?run\b",
    "update_branch": rf"update (?:the branch of )?{_REFERENCE}",
}


def propose(request: Request) -> Step | None:
    call, repo, numbers = request.call, request.repo, request.numbers
    if comment := request.find(_COMMENT):
        if not (body := comment[1].strip().strip("\"'“”")):
            return f"What should it say? Write “Comment on issue {numbers[0]}: …”."
        return after_proposal(call, "the comment") or Use(
            "propose_comment", repo=repo, number=numbers[0], body=_capitalized(body)
        )
    if not request.find(_OPENING + r"(?:wh|how|is|are|any|list|show)") and (issue := request.find(_ISSUE)):
        return after_proposal(call, "the issue") or _issue(repo, issue[1])
    if numbers and request.find(_OPENING + r"review\b"):
        return after_proposal(call, "the review") or Use("propose_review", repo=repo, number=numbers[0])
    if numbers and (changes := _changes(request)):
        return after_proposal(call, "the change") or Use("propose_changes", repo=repo, changes=changes)
    if coder.WANTS_CHANGE.match(request.words):
        return coder.propose_task(call, repo, request.words, numbers[0] if numbers else None)
    return None


def _issue(repo: str, subject: str) -> Use:
    subject = subject.strip() or "Follow up on a question from the chat"
    title = subject.splitlines()[0].strip("\"'“”. ")[:120]
    body = f"Requested in the team's chat:\n\n> {' '.join(subject.split())}"
    return Use("propose_issue", repo=repo, title=_capitalized(title), body=body)


def _changes(request: Request) -> list[Json]:
    """A clause that names no number, as in "Label #3 bug and assign it to me", means the others'."""
    changes: list[Json] = []
    numbers = request.numbers
    for clause in re.split(
        r"(?i)(?:[,;]|\s+and|\s+then)+\s+(?=(?:merge|approve|close|label|assign|ask)\b)", request.words
    ):
        matches = (
            (action, re.match(_OPENING + words, clause, re.I | re.S)) for action, words in _CHANGES.items()
        )
        action, found = next(((action, found) for action, found in matches if found), ("", None))
        if found is None:
            continue
        numbers = numbers_in(clause) or numbers
        value = next(filter(None, found.groups()), "")
        if action in ("close", "merge"):
            value = value.lower().replace(" ", "_")
        if value == "duplicate" and action == "close":
            original = re.findall(r"\d+", found[0])[-1]
            value, numbers = f"duplicate of #{original}", [n for n in numbers if n != int(original)]
        changes += [{"action": action, "number": number, "value": value} for number in numbers]
    return changes


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
