"""GitHub's content as bounded text for the model. What people wrote is quoted, so it cannot pass for ours."""

from collections.abc import Sequence
from datetime import datetime

from infra.source.patch_lines import PatchLine, numbered_patch
from models.github.ci import Checks
from models.github.content import (
    ChangedFile,
    CheckRun,
    Comment,
    Commit,
    IssueOrPull,
    PullRequest,
    Release,
    Review,
    ReviewComment,
)
from models.github.pull_status import PullStatus
from models.text.markdown import block
from models.text.shorten import paragraphs

BODY_SHOWN = 8_000
COMMENT_SHOWN = 2_000
DISCUSSION_SHOWN = 24_000
DIFF_SHOWN = 40_000
CHECKS_SHOWN = 40

_NO_DIFF = "[GitHub gives no diff: the file is binary, only moved, or changed too much.]"


def matches(item: IssueOrPull, query: str) -> bool:
    text = " ".join(
        [item.title, item.body, item.user.login, *(label.name for label in item.labels)]
    ).casefold()
    return all(word in text for word in query.casefold().split())


def issue_line(item: IssueOrPull, status: PullStatus | None = None) -> str:
    facts = [item.state, f"by {item.user.login}", f"opened {item.created_at:%F}"]
    if isinstance(item, PullRequest):
        facts[0] = (
            "merged" if item.is_merged else "draft" if item.draft and item.state == "open" else item.state
        )
        facts.append(f"{item.head.ref} into {item.base.ref}")
        facts += [f"awaits review by {person.login}" for person in item.requested_reviewers]
        facts += [f"awaits review by team {team.slug}" for team in item.requested_teams]
        facts += status.facts if status else []
    facts += [f"closed {item.closed_at:%F}"] if item.closed_at else []
    facts += [f"label {label.name}" for label in item.labels]
    facts += [f"assigned to {person.login}" for person in item.assignees]
    facts += [f"milestone {item.milestone.title}"] if item.milestone else []
    return f"#{item.number} {item.title} ({', '.join(facts)}) {item.html_url}"


def issue_text(item: IssueOrPull) -> str:
    return f"{issue_line(item)}\n{quoted(item.body, BODY_SHOWN)}"


def discussion(posts: Sequence[Comment | Review | ReviewComment]) -> str:
    """Formats comments and reviews, oldest first. If they are too long, the latest are kept."""
    dated = [(at, post) for post in posts if (at := _time_of(post)) and not _is_wrapper(post)]
    shown: list[str] = []
    room = DISCUSSION_SHOWN
    for at, post in sorted(dated, key=lambda pair: (pair[0], pair[1].id), reverse=True):
        text = f"{post.user.login} {_deed(post)} on {at:%F}:\n{quoted(post.body, COMMENT_SHOWN)}"
        if (room := room - len(text)) < 0:
            shown.append(f"[{len(dated) - len(shown)} earlier posts are left out.]")
            break
        shown.append(text)
    return "\n".join(["Discussion:", *reversed(shown)]) if shown else "No comments."


def place_of(comment: ReviewComment) -> str:
    line = comment.line or comment.original_line
    return f"Written on {comment.path}, line {line}:\n{block(comment.diff_hunk[-1500:])}\n"


def file_line(file: ChangedFile) -> str:
    status = f"renamed from {file.previous_filename}" if file.previous_filename else file.status
    return f"{file.filename} ({status}, +{file.additions} -{file.deletions})"


def patches(files: Sequence[ChangedFile]) -> str:
    return numbered_patches(files)[0]


def numbered_patches(files: Sequence[ChangedFile]) -> tuple[str, dict[ChangedFile, list[PatchLine]]]:
    """The text, and the lines of each file that it shows. Only a file that is alone is shown in part."""
    texts, left_out, room = [], [], DIFF_SHOWN
    shown: dict[ChangedFile, list[PatchLine]] = {}
    for file in files:
        lines = list(numbered_patch(file.patch or _NO_DIFF))
        if len(files) == 1:
            lines = _first_lines(lines, DIFF_SHOWN - 1_000)
        text = "\n".join([file_line(file), *(line.text for line in lines)])
        if len(text) > room:
            left_out.append(file.filename)
        else:
            texts.append(text)
            shown[file], room = lines, room - len(text)
    note = (
        f"[Left out for length; ask for them by path: {_cut(', '.join(left_out), 4_000)}]" if left_out else ""
    )
    return paragraphs(*texts, note) or "No changed file is at that path.", shown


def _first_lines(lines: list[PatchLine], room: int) -> list[PatchLine]:
    for count, line in enumerate(lines):
        if (room := room - len(line.text) - 1) < 0:
            return [*lines[:count], PatchLine(f"[{len(lines) - count} more lines are cut.]")]
    return lines


def checks(runs: Sequence[CheckRun]) -> str:
    """Formats check runs: the failed ones first, with their output."""
    lines = []
    for run in sorted(runs, key=lambda run: not run.has_failed)[:CHECKS_SHOWN]:
        lines.append(f"{run.name}: {run.conclusion or run.status}")
        if run.has_failed:
            report = paragraphs(run.output.title, run.output.summary)
            lines[-1] += f" {run.html_url}" + (f"\n{quoted(report, 400)}" if report else "")
    if len(runs) > CHECKS_SHOWN:
        lines.append(f"[{len(runs) - CHECKS_SHOWN} more are left out.]")
    return "\n".join(lines) or "None reported."


def all_checks(found: Checks) -> str:
    listed = checks(found.runs) if found.runs or not found.hidden else ""
    hidden = f"[The token may not read {' or '.join(found.hidden)}.]" if found.hidden else ""
    more = "[read_ci shows why they failed.]" if found.failed else ""
    return "\n".join(filter(None, [listed, hidden, more]))


def commit_line(commit: Commit) -> str:
    signature = commit.commit.author
    who = commit.author.login if commit.author else signature.name if signature else "unknown"
    when = f", {signature.date:%F}" if signature and signature.date else ""
    subject = _cut(commit.commit.message.partition("\n")[0], 200)
    return f"{commit.sha[:12]} {subject} ({who}{when}) {commit.html_url}"


def release(item: Release) -> str:
    facts = [f"{item.published_at:%F}" if item.published_at else "", "prerelease" if item.prerelease else ""]
    title = item.tag_name if item.name in ("", item.tag_name) else f"{item.tag_name} {item.name}"
    return f"{title} ({', '.join(filter(None, facts))}) {item.html_url}\n{quoted(item.body, COMMENT_SHOWN)}"


def _time_of(post: Comment | Review | ReviewComment) -> datetime | None:
    return post.submitted_at if isinstance(post, Review) else post.created_at


def _is_wrapper(post: Comment | Review | ReviewComment) -> bool:
    return isinstance(post, Review) and post.is_wrapper


def _deed(post: Comment | Review | ReviewComment) -> str:
    if isinstance(post, ReviewComment):
        return f"commented at {post.path} {f'line {post.line}' if post.line else '(outdated)'}"
    return f"reviewed ({post.state.replace('_', ' ')})" if isinstance(post, Review) else "commented"


def quoted(text: str, limit: int) -> str:
    return "\n".join(f"> {line}" for line in _cut(text.strip(), limit).splitlines()) or "(no text)"


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [{len(text) - limit} more characters are cut.]"
