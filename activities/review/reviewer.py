"""Runs Codex on a read-only checkout of the pull request. An invalid answer fails the review."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from activities.coding.guidance import TeamGuidance
from activities.review.prompts import prompt
from infra.codex.launch import CodexOptions
from infra.codex.proxy import CallModel
from infra.codex.session import Answer, Message, open_session
from infra.review.changes import copy_change, merge_base
from infra.sandbox.folder import WorkFolder
from infra.sandbox.jobs import HOME
from models.failures import Problem
from models.review.findings import Answered
from models.text.shorten import paragraphs

A = TypeVar("A", bound=Answered)


@dataclass(frozen=True)
class PinnedChange:
    """A change with fixed base and head commits. `source` is a git folder that has both."""

    source: Path
    base: str
    head: str
    context: str  # the title, the description and the linked issues


@dataclass(frozen=True)
class ReviewCheckout:
    start: str  # where the head left the base
    change: str  # the head


@dataclass(frozen=True)
class Reviewer:
    folder: WorkFolder
    model: str
    thinking: str | None
    call_model: CallModel
    context_window: int | None = None
    guidance: TeamGuidance = field(default_factory=TeamGuidance)

    async def copy(self, subject: PinnedChange) -> ReviewCheckout:
        await self.folder.start_over()
        start = await merge_base(subject.source, subject.base, subject.head)
        origin = self.folder.origin
        return ReviewCheckout(
            start,
            await copy_change(subject.source, origin, base=subject.base, start=start, head=subject.head),
        )

    async def ask(self, question: str, shape: type[A], lacks: Callable[[A], str] = lambda _: "") -> A:
        """Asks Codex one question, in a new session so that no pass is swayed by another's reasoning."""
        folder = self.folder
        assignment = CodexOptions(
            model=self.model,
            thinking=self.thinking,
            context_window=self.context_window,
            instructions=paragraphs(prompt("instructions"), self.guidance.install(folder)),
            mounts=folder.mounts(writable=False),
            cwd=HOME,  # in the checkout, Codex would obey an AGENTS.md that the change itself brings
            state=folder.session,
            limits=folder.limits,
        )
        async with open_session(folder.sandbox, assignment, self.call_model) as session:
            for attempt in ("first", "second"):
                said = await session.turn(Message(attempt, question), schema=shape.model_json_schema())
                try:
                    answer = shape.model_validate_json(
                        _object_in(said.text if isinstance(said, Answer) else "")
                    )
                    if not (why := lacks(answer)):
                        return answer
                except ValidationError as invalid:
                    why = "; ".join(
                        f"{'.'.join(map(str, e['loc']))} {e['msg']}" for e in invalid.errors()[:10]
                    )
                question = prompt("again", why=why)
        raise Problem("The model did not answer in the form that was asked for, twice.")


def _object_in(text: str) -> str:
    """The JSON object in a reply, without the code fence or sentences around it."""
    return text[text.find("{") : text.rfind("}") + 1]
