"""Asks one case of the assistant: its own prompt, source tools and citation check, on a local checkout."""

import asyncio
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from activities.chat.prompt import SYSTEM
from activities.chat.recovery import SECOND_TRY, mark_repeats
from activities.providers.calls import ANSWER_NOW
from activities.source.diff_sources import sources_of
from activities.source.tools import SOURCE_TOOLS
from activities.tools.tool import ToolOutput
from cli.evaluation.cases import Case, commit_of
from cli.evaluation.report import Score
from cli.evaluation.spending import Meter
from infra.llm.client import ModelClient
from infra.source.git import GitFailed, git
from infra.source.refs import split_ref
from infra.source.shared_work import SharedWork
from infra.source.snapshot import Snapshot
from infra.source.symbols import Symbols
from infra.source.texts import Texts
from infra.source.tree import Tree
from models.chat.citations import Source, check_citations
from models.failures import Problem, Refused
from models.providers.budgets import InputSize
from models.providers.completions import ModelCause, Prompt, ToolCall, Turn, with_note
from models.source import Reading

MOST_CALLS = 20
SECONDS = 300
_NAME = "team/project"
_BRANCH = "main"
_TOOLS = {tool.spec.name: tool for tool in SOURCE_TOOLS}
_QUESTION = "Which code is this about? Cite the lines that matter most.\n\n{}"


@dataclass(frozen=True)
class _LocalCommit:
    commit: str
    snapshot: Snapshot
    ref: str

    def cite(self, reading: Reading) -> ToolOutput:
        return ToolOutput(
            reading.text, sources_of(reading, f"https://github.com/{_NAME}", self.commit, self.ref)
        )


@dataclass(frozen=True)
class Checkout:
    """The repository as it was at `head`. Later commits, which hold the answer, cannot be read."""

    git_dir: Path
    head: str
    indexes: Path
    work: SharedWork

    async def at(self, ref: str | None = None) -> _LocalCommit:
        tree = await Tree.load(self.git_dir, commit := await self.commit(ref))
        snapshot = Snapshot(
            tree, Texts(tree, self.indexes, self.work), Symbols(tree, self.indexes, self.work)
        )
        return _LocalCommit(commit, snapshot, ref or _BRANCH)

    async def commit(self, ref: str | None = None) -> str:
        name, steps = split_ref(ref or "")
        commit = await commit_of(self.git_dir, (self.head if name in ("", _BRANCH) else name) + steps)
        ancestry = partial(git, "merge-base", "--is-ancestor", git_dir=self.git_dir, check=False)
        if commit is None or (await ancestry(commit, self.head)).code:
            raise Problem(f"The repository has no branch, tag or commit {name!r}.")
        return commit

    async def list_refs(self, containing: str) -> Reading:
        return Reading(text=f"Default branch: {_BRANCH}")

    async def index(self) -> None:
        """Beforehand, so that the first model is not timed for it."""
        snapshot = (await self.at()).snapshot
        await snapshot.texts.load()
        await snapshot.symbols.build()


async def answer_case(client: ModelClient, checkout: Checkout, case: Case, meter: Meter) -> Score:
    """It is found if the answer validly cites one of the case's files. Other cited files are counted."""
    try:
        answer, sources = await asyncio.wait_for(_converse(client, checkout, case, meter), SECONDS)
    except TimeoutError:
        raise Problem(f"It gave no answer within {SECONDS} s.") from None
    cited = check_citations(answer, sources)
    files = {path for path in cited if path}
    return Score(
        found=not files.isdisjoint(case.files),
        citations=len(cited),
        valid_citations=sum(map(bool, cited)),
        other_findings=len(files.difference(case.files)),
    )


async def _converse(
    client: ModelClient, checkout: Checkout, case: Case, meter: Meter
) -> tuple[str, list[Source]]:
    """As in a chat: repeats are pointed out, a bad reply is tried again, and circling ends in an answer."""
    turns = [
        Turn(role="system", text=f"{SYSTEM}\n\nConnected repositories:\n- {_NAME}"),
        Turn(role="user", text=_QUESTION.format(case.question)),
    ]
    sources: list[Source] = []
    is_second_try = False
    for number in range(1, MOST_CALLS + 1):
        marked, is_circling = mark_repeats(turns)
        is_final = is_circling or number == MOST_CALLS
        note = ANSWER_NOW if is_final else SECOND_TRY if is_second_try else ""
        shown = with_note(tuple(marked), note) if note else tuple(marked)
        reply = await _ask(client, meter, shown, case.commit, may_call_tools=not is_final)
        if reply and reply.tool_calls and not is_final:
            is_second_try = False
            turns.append(reply)
            for call in reply.tool_calls:
                output = await _use(checkout, call)
                turns.append(Turn(role="tool", text=output.text, tool_call_id=call.id))
                sources += output.sources
        elif reply and reply.text.strip() and not reply.tool_calls:
            return reply.text, sources
        elif is_second_try:
            break
        else:
            is_second_try = True
    raise Problem(f"It gave no answer in {meter.calls} model calls.")


async def _ask(
    client: ModelClient, meter: Meter, turns: tuple[Turn, ...], cache_key: str, *, may_call_tools: bool
) -> Turn | None:
    """None if the provider refused the model's tool call as malformed."""
    candidate = meter.candidate
    prompt = Prompt(
        model=candidate.model,
        turns=turns,
        tools=tuple(tool.spec for tool in SOURCE_TOOLS),
        max_output_tokens=candidate.max_output_tokens,
        thinking=candidate.thinking,
        may_call_tools=may_call_tools,
        cache_key=cache_key,
    )
    try:
        reply = await meter.call(InputSize.of(prompt), partial(client.complete, candidate.endpoint, prompt))
    except Refused as refusal:
        if refusal.cause == ModelCause.MALFORMED_CALL:
            return None
        raise
    return reply.turn


async def _use(checkout: Checkout, call: ToolCall) -> ToolOutput:
    if not (read := call.name in _TOOLS and _TOOLS[call.name].read_with):
        return ToolOutput(f"Error: there is no such tool. The tools are {', '.join(_TOOLS)}.")
    try:
        return await read(checkout, call.arguments)
    except (Problem, GitFailed) as problem:
        return ToolOutput(f"Error: {problem}")
