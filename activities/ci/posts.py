"""What a subscription's post shows of a failed commit: an excerpt of its log, and buttons."""

import contextlib
from collections.abc import Sequence

from activities.ci.buttons import failure_buttons
from activities.repositories.access import RepositoryAccess
from infra.github import ci
from models.failures import CallFailed
from models.telegram.types import Button, Keyboard
from models.text.markdown import block, code, literal
from models.text.shorten import cut, cut_line

_EXCERPT = 700  # characters, about a phone's screen


async def explain_commits(access: RepositoryAccess, commits: Sequence[str]) -> tuple[list[str], Keyboard]:
    """Paragraphs of Markdown, and a row of buttons for each commit. The excerpt is best-effort."""
    paragraphs: list[str] = []
    rows: list[tuple[Button, ...]] = []
    session, name = access.session, access.info.full_name
    for sha in commits:
        suffix, can_rerun = sha[:7] if len(commits) > 1 else "", True
        with contextlib.suppress(CallFailed):
            if not (failed := (await ci.read_checks(session, name, sha)).failed):
                continue  # it was run again meanwhile
            can_rerun = any(check.is_job for check in failed)
            first = await ci.explain_failure(
                session, name, ci.by_time(failed)[0], length=_EXCERPT, numbered=False
            )
            evidence = (
                first.excerpt or "\n".join([*(a.line for a in first.annotations), first.output]).strip()
            )
            place = ", ".join(filter(None, [cut_line(first.check.name), cut_line(first.step)]))
            heading = f"{literal(place)}, at {code(sha[:7])}"
            paragraphs += [f"{heading}:\n{block(cut(evidence, _EXCERPT))}"] if evidence else []
            paragraphs += [literal(first.log_note)] if first.log_note else []
        rows.append(failure_buttons(access.repository.id, sha, can_rerun=can_rerun, suffix=suffix))
    return paragraphs, tuple(rows)
