"""Gives one case to the reviewer: a pull request that undoes a bug fix, and so brings the bug back."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from activities.coding.host import CodingSettings
from activities.providers.settings import ProviderSettings
from activities.review.pipeline import EarlierReviews, examine
from activities.review.reviewer import PinnedChange, Reviewer
from cli.evaluation.cases import Case
from cli.evaluation.report import Score
from cli.evaluation.spending import Meter
from cli.local_model import LocalModel
from cli.terminal import note
from infra.codex.launch import codex_programs
from infra.codex.provider import ModelReply, forward, until_usable
from infra.codex.proxy import ModelRequest
from infra.environment import ENV_FILE
from infra.llm.client import ModelClient
from infra.review.changes import changed_files
from infra.review.ocr import fetch_ocr
from infra.sandbox.folder import WorkFolder, remove
from infra.sandbox.jobs import Limits
from infra.sandbox.sandbox import Sandbox
from infra.settings import ModelSettings, StorageSettings
from infra.source.git import git
from models.review.diff import FileDiff
from models.review.findings import Place
from models.review.policy import NO_POLICY

NEAR_LINES = 3
_TITLE = "Rework some code"  # the fix's own message would give the bug away
_IDENTITY = {"user.name": "RepoDesk", "user.email": "repodesk@localhost"}


@dataclass(frozen=True)
class ReviewTools:
    sandbox: Sandbox
    ocr: Path

    @classmethod
    async def prepare(cls) -> Self:
        codex_programs()
        hidden = [StorageSettings.load().repodesk_home, ENV_FILE]
        return cls(
            Sandbox(hidden=hidden, tools=CodingSettings.load().coding_tool_paths), await fetch_ocr(note)
        )


async def undo_fix(git_dir: Path, case: Case, scratch: Path) -> PinnedChange:
    """Builds a commit that reverts the fix but keeps its tests, in a scratch repository."""
    await git("init", "--quiet", "--bare", scratch)
    objects = await git("rev-parse", "--path-format=absolute", "--git-path", "objects", git_dir=git_dir)
    (scratch / "objects/info/alternates").write_bytes(objects.stdout)
    run = partial(git, git_dir=scratch, config=_IDENTITY)
    await run("read-tree", case.commit)
    fixed = (await run("write-tree")).text
    before = await run("ls-tree", "-r", "-z", f"{case.commit}^", "--", *case.files)
    await run("update-index", "-z", "--index-info", stdin=before.stdout)
    undone = (await run("write-tree")).text
    base = (await run("commit-tree", "-m", "The project", fixed)).text
    head = (await run("commit-tree", "-m", _TITLE, "-p", base, undone)).text
    await run("update-ref", "refs/heads/change", head)
    return PinnedChange(scratch, base, head, _TITLE)


async def review_case(client: ModelClient, tools: ReviewTools, change: PinnedChange, meter: Meter) -> Score:
    """Reviews one case. The bug counts as found if a finding is on or near the reverted lines.

    A finding's quotation counts as a citation.
    """
    candidate = meter.candidate

    async def send(request: ModelRequest, _: int) -> ModelReply:
        limit, thinking = candidate.max_output_tokens, candidate.thinking
        call = partial(forward, client, candidate.endpoint, request, limit, thinking=thinking)
        return await meter.call(request.size, call)

    window = await LocalModel(client, candidate.model, ModelSettings.load(), ProviderSettings.load()).check()
    root = Path(tempfile.mkdtemp(prefix="repodesk-review-"))
    try:
        folder = WorkFolder(root, tools.sandbox, Limits())
        reviewer = Reviewer(
            folder, candidate.model, candidate.thinking, partial(until_usable, send=send), window
        )
        judged = await examine(reviewer, tools.ocr, change, NO_POLICY, EarlierReviews())
    finally:
        await remove(root)
    undone = await changed_files(change.source, change.base, change.head, context=NEAR_LINES)
    on_target = sum(_is_within(fault.place, undone) for fault in judged.faults)
    quoted_rightly = len(judged.faults) + judged.coverage.refuted
    return Score(
        found=bool(on_target),
        citations=quoted_rightly + judged.coverage.misquoted,
        valid_citations=quoted_rightly,
        other_findings=len(judged.faults) - on_target,
    )


def _is_within(place: Place, files: Sequence[FileDiff]) -> bool:
    hunks = (hunk for file in files if file.path == place.path for hunk in file.hunks)
    sides = (hunk.old if place.side == "LEFT" else hunk.new for hunk in hunks)
    return any(lines.start <= place.end_line and place.start_line < lines.stop for lines in sides)
