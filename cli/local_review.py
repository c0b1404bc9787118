"""A review of the checkout in the current folder. It works on a copy of the commits, and changes nothing."""

import contextlib
import re
import tempfile
from pathlib import Path
from textwrap import indent

from activities.coding.host import CodingSettings
from activities.providers.settings import ProviderSettings
from activities.review.pipeline import EarlierReviews, examine
from activities.review.reviewer import PinnedChange, Reviewer
from activities.review.texts import counted, coverage, why_not
from cli.local_model import LocalModel
from cli.terminal import note
from infra.codex.launch import codex_programs
from infra.environment import ENV_FILE
from infra.llm.client import ModelClient
from infra.review.ocr import fetch_ocr
from infra.sandbox.folder import WorkFolder, remove
from infra.sandbox.jobs import Limits
from infra.sandbox.sandbox import Sandbox
from infra.settings import ModelSettings, StorageSettings
from infra.source.git import git
from models.failures import CallFailed, Problem
from models.frozen import Frozen
from models.review.findings import Coverage, Fault, Judgement
from models.review.policy import NO_POLICY

_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Report(Frozen):
    base: str
    head: str
    summary: str
    findings: tuple[Fault, ...]
    coverage: Coverage


async def review_checkout(commits: str) -> Report:
    subject = await _subject(commits.strip())
    try:
        judged = await _examine(subject)
    except CallFailed as failure:
        raise Problem(f"The review did not finish. {why_not(failure).replace('`', '')}") from None
    return Report(
        base=subject.base,
        head=subject.head,
        summary=judged.summary,
        findings=judged.faults,
        coverage=judged.coverage,
    )


def as_text(report: Report) -> str:
    """Without control characters, which a terminal would obey."""
    said = [report.summary]
    for fault in report.findings:
        where = fault.place.label + " (removed)" * (fault.place.side == "LEFT")
        suggestion = f"\n  Suggestion:\n{indent(fault.suggestion, '    ')}" if fault.suggestion else ""
        said.append(f"{where}: {fault.severity}: {fault.title}\n{indent(fault.failure, '  ')}{suggestion}")
    covered = report.coverage
    found = f"{counted(len(report.findings), 'finding').capitalize()}. " * bool(covered.reviewed)
    said.append(
        "\n".join([found + coverage(covered), *(f"Left out {f.path}: {f.why}" for f in covered.left_out)])
    )
    return _CONTROL.sub("", "\n\n".join(filter(None, said)))


async def _examine(subject: PinnedChange) -> Judgement:
    settings, own = ModelSettings.load(), ProviderSettings.load()
    if (model := settings.chat_model) is None:
        raise Problem(
            "OPENAI_MODEL is not set. A review needs it and OPENAI_API_KEY, or ANTHROPIC_MODEL and "
            "ANTHROPIC_API_KEY, in the environment or .env."
        )
    codex_programs()
    async with contextlib.AsyncExitStack() as stack:
        local = LocalModel(await stack.enter_async_context(ModelClient()), model, settings, own)
        window = await local.check()
        hidden = [StorageSettings.load().repodesk_home, ENV_FILE]
        sandbox = Sandbox(hidden=hidden, tools=CodingSettings.load().coding_tool_paths)
        ocr = await fetch_ocr(note)
        commits = f"{subject.base[:7]}..{subject.head[:7]}"
        note(f"Reviewing {commits} with {model}. Only committed changes are reviewed.")
        root = Path(tempfile.mkdtemp(prefix="repodesk-review-"))
        stack.push_async_callback(remove, root)
        reviewer = Reviewer(
            WorkFolder(root, sandbox, Limits()), model, own.openai_thinking, local.call, window
        )
        judged = await examine(reviewer, ocr, subject, NO_POLICY, EarlierReviews())
        return judged.with_fallback(sorted(local.fallback_models))


async def _subject(commits: str) -> PinnedChange:
    found = await git("-C", Path.cwd(), "rev-parse", "--absolute-git-dir", check=False)
    if found.code:
        raise Problem("This folder is not in a git checkout that belongs to you.")
    git_dir = Path(found.text)
    named_base, _, named_head = commits.replace("...", "..").partition("..")
    head = await _commit(git_dir, named_head.strip() or "HEAD")
    base = await _commit(git_dir, *[named_base.strip()] if named_base.strip() else _MAIN_BRANCHES)
    log = await git(
        "log", "--no-show-signature", "--max-count=20", "--format=%B", f"{base}..{head}", git_dir=git_dir
    )
    if not log.stdout:
        raise Problem("The head has no commit that the base lacks. Name a range, like HEAD~1..HEAD.")
    return PinnedChange(git_dir, base, head, log.text[:6000])


async def _commit(git_dir: Path, *names: str) -> str:
    for name in names:
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        if not (found := await git(*arguments, git_dir=git_dir, check=False)).code:
            return found.text
    raise Problem(f"This checkout has no commit called {' or '.join(names)}. Name a range, like main..HEAD.")
