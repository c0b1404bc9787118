"""Runs every case with every model, case by case, until the cases or the money run out."""

import asyncio
import contextlib
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path

from cli.evaluation.answers import Checkout, answer_case
from cli.evaluation.cases import Case, from_file, from_history
from cli.evaluation.kind import Kind
from cli.evaluation.report import Report, Result, Score, Summary
from cli.evaluation.reviews import ReviewTools, review_case, undo_fix
from cli.evaluation.spending import Budget, Candidate, Meter
from cli.terminal import note
from infra.llm.client import ModelClient
from infra.source.git import git
from infra.source.page import counted
from infra.source.shared_work import SharedWork
from models.failures import CallFailed, Problem
from models.providers.completions import BUSY_CAUSES, ModelCause
from models.providers.prices import dollars

Attempt = Callable[[Meter], Awaitable[Score]]

DEFAULT_CASES = 10
# These say nothing about a model, and every other case would end the same way.
_FATAL: dict[str, str] = {
    ModelCause.BAD_KEY: "The provider rejected the API key.",
    ModelCause.UNKNOWN_MODEL: "The provider does not know the model {}.",
    ModelCause.QUOTA: "The provider's quota or credit is used up.",
    **dict.fromkeys(BUSY_CAUSES, "The provider stayed busy. Try again later."),
    ModelCause.UNREACHABLE: "The provider could not be reached.",
    ModelCause.NOT_AN_API: "The provider's address does not offer the API that this needs.",
}


class Stopped(Problem):
    """The evaluation cannot go on."""


async def load_cases(kind: Kind, file: Path | None, count: int | None) -> tuple[Path, list[Case]]:
    """The current checkout's git folder, and the cases."""
    found = await git("-C", Path.cwd(), "rev-parse", "--absolute-git-dir", check=False)
    if found.code:
        raise Problem("This folder is not in a git checkout that belongs to you.")
    git_dir = Path(found.text)
    if file:
        return git_dir, (await from_file(git_dir, kind, file))[:count]
    return git_dir, await from_history(git_dir, kind, count or DEFAULT_CASES)


async def evaluate(
    git_dir: Path, kind: Kind, cases: Sequence[Case], candidates: Sequence[Candidate], cap: Decimal
) -> Report:
    names = [candidate.model for candidate in candidates]
    note(
        f"{counted(len(cases), 'case')} for each of {', '.join(names)}. Spending cap: {dollars(cap)} in all."
    )
    budget, stopped, number = Budget(cap), None, 0
    results: list[Result] = []
    try:
        async with _attempts(git_dir, kind) as prepare:
            for number, case in enumerate(cases, 1):
                note(f"[{number}/{len(cases)}] {case.title}")
                attempt = await prepare(case)
                results += [await _try(attempt, case, Meter(budget, each)) for each in candidates]
    except Stopped as why:
        stopped = str(why)
    except asyncio.CancelledError:  # what was paid for is still shown
        stopped = "It was interrupted."
    if stopped and not results:
        raise Problem(f"{stopped} No case was finished, and {dollars(budget.spent)} was spent.")
    return Report(
        kind=kind,
        cap=cap,
        spent=budget.spent,
        stopped=stopped and f"{stopped} Only {number - 1} of {len(cases)} cases were finished.",
        models=tuple(Summary.of(name, results) for name in names),
        results=tuple(results),
    )


@contextlib.asynccontextmanager
async def _attempts(git_dir: Path, kind: Kind) -> AsyncIterator[Callable[[Case], Awaitable[Attempt]]]:
    """Yields what prepares a case, once for all models."""
    tools = await ReviewTools.prepare() if kind is Kind.REVIEWS else None
    async with contextlib.AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="repodesk-eval-")))
        client, work = await stack.enter_async_context(ModelClient()), SharedWork()
        stack.push_async_callback(work.close)

        async def prepare(case: Case) -> Attempt:
            if tools:
                return partial(review_case, client, tools, await undo_fix(git_dir, case, scratch / "git"))
            checkout = Checkout(git_dir, case.commit, scratch, work)
            await checkout.index()
            return partial(answer_case, client, checkout, case)

        yield prepare


async def _try(attempt: Attempt, case: Case, meter: Meter) -> Result:
    model, started = meter.candidate.model, time.monotonic()
    score, failure = Score(), None
    try:
        score = await attempt(meter)
    except (CallFailed, Problem) as error:
        if meter.budget.is_reached:
            raise Stopped("The next call could have passed the spending cap. Raise --max-cost.") from None
        if (failure := str(error)) in _FATAL:
            raise Stopped(_FATAL[failure].format(model)) from None
    outcome = f"failed ({failure})" if failure else "found" if score.found else "missed"
    note(f"  {model}: {outcome}. {dollars(meter.budget.spent)} spent so far.")
    seconds = round(time.monotonic() - started, 1)
    return Result(
        **dict(score),
        model=model,
        case=case.title,
        failure=failure,
        calls=meter.calls,
        seconds=seconds,
        cost=meter.cost,
    )
