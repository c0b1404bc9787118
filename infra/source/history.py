"""Git history, blame and comparison of commits."""

import asyncio
import re
from collections.abc import Iterator
from datetime import UTC, datetime

from infra.source.contents import printable
from infra.source.git import GitFailed, Output, git
from infra.source.page import PAGE_CHARACTERS, Page, counted, excerpt
from infra.source.patch_lines import citing_note, numbered_patch
from infra.source.snapshot import NotText, Snapshot, clipped, line_range
from infra.source.tree import Tree
from models.failures import Problem
from models.source import Reading
from models.text.decoding import decode

Arguments = tuple[str | bytes, ...]

GIT_SECONDS = 45
SHOWN_COMMITS = 25
SHOWN_FILES = 100
COMPARED_FILES = 1000  # with more, renames are not looked for and only the first files are compared
NAMES_BYTES = 16 * 2**20
BLAMED_LINES = 200
LONGEST_QUERY = 500
ONE_LINE = ("--no-patch", "--format=%h %as %aN: %<(150,trunc)%s", "--abbrev=10")
PLAIN_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--find-renames")
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


async def history(
    snapshot: Snapshot, path: str = "", message: str = "", code: str = "", skip: int = 0
) -> Reading:
    """Newest first. `path` may be of a file since deleted; `code` finds commits that added or removed it."""
    tree = snapshot.tree
    if any(len(text) > LONGEST_QUERY or not text.isprintable() for text in (message, code)):
        raise Problem(f"Look for one line of text, of at most {LONGEST_QUERY} characters.")
    filters = [f"--grep={message.strip()}"] if message.strip() else []
    filters += [f"-S{code}"] if code.strip() else []
    skip = min(max(skip, 0), 100_000)
    cleaned = tree.clean(path)
    # With --follow, git counts commits that it does not show towards --skip, so the skipping is done here.
    options = [f"--max-count={skip + SHOWN_COMMITS + 1}", "--fixed-strings", "--regexp-ignore-case", *filters]
    options += ["--follow"] if cleaned in tree.entries and not filters else []
    log = await _git(tree, "log", *ONE_LINE, *options, tree.commit, "--", *_pathspec(tree, cleaned))
    commits = _lines(log)[skip:]
    if not commits and not filters and not tree.has(cleaned):
        raise tree.missing(cleaned)
    if len(commits) > SHOWN_COMMITS:
        commits[SHOWN_COMMITS:] = [f"[Cut. For older commits, ask again with skip {skip + SHOWN_COMMITS}.]"]
    return Reading(text="\n".join(commits) or "No commit matches.")


async def blame(
    snapshot: Snapshot, path: str, start_line: int | None = None, end_line: int | None = None
) -> Reading:
    entry = snapshot.tree.file(path)
    try:
        lines = await snapshot.lines(entry)
    except NotText as what:
        return Reading(text=str(what))
    wanted = line_range(entry, len(lines), start_line, end_line)
    numbers = wanted[:BLAMED_LINES]
    arguments = ("blame", "--line-porcelain", "-w", f"-L{numbers[0]},{numbers[-1]}", snapshot.commit)
    blamed = await _git(snapshot.tree, *arguments, "--", entry.raw_path)
    page, previous, last = Page(), "", 0
    for number, commit in zip(numbers, _blamed_commits(blamed), strict=True):
        heading = f"{commit}\n" if commit != previous else ""
        if not page.quote(entry.path, number, f"{heading}{number}| {clipped(lines[number - 1])}"):
            break
        previous, last = commit, number
    return page.reading(
        header=f"{entry.path}, lines {wanted.start}-{last} of {len(lines)}, under their last commits",
        footer=f"[Cut. For the rest, ask from start_line {last + 1}.]" if last < wanted[-1] else "",
    )


async def compare(head: Snapshot, base: str | None, path: str = "") -> Reading:
    """What `head` changed since it parted from `base`. Without a base, the commit's own change."""
    tree = head.tree
    since, header = await _starting_point(tree, base)
    if since == tree.commit:
        return Reading(text=f"{header} Swap the two to see what the other one adds.")
    paths = _pathspec(tree, tree.clean(path))
    listing: Arguments = (
        "diff-tree",
        "-r",
        "-z",
        "--name-only",
        "--no-renames",
        since,
        tree.commit,
        "--",
        *paths,
    )
    names = await _git(tree, *listing, limit=NAMES_BYTES)
    changed = names.stdout.count(b"\0")
    is_large = changed > COMPARED_FILES
    compared: Arguments = (
        since,
        tree.commit,
        "--",
        *(names.stdout.split(b"\0", SHOWN_FILES)[:-1] if is_large else paths),
    )
    commits = [f"{base}..{tree.commit}", f"--max-count={SHOWN_COMMITS}"]
    log, numstat, patch = await asyncio.gather(
        _git(tree, "log", *ONE_LINE, *commits, "--", *paths)
        if base
        else _git(tree, "log", "-1", "--format=%h %as %aN: %B", tree.commit),
        _git(tree, *PLAIN_DIFF, "--numstat", *compared),
        _git(tree, *PLAIN_DIFF, *compared, limit=4 * PAGE_CHARACTERS),
    )
    files = [_changed_file(line) for line in numstat.text.split("\n") if line]
    total = ("Over " if names.cut else "") + counted(changed if is_large else len(files), "file")
    page = Page()
    for line in [*_lines(log)[:SHOWN_COMMITS], f"{total} changed:", *files[:SHOWN_FILES]]:
        page.add(line)
    page.add(citing_note(tree.commit, since))
    whole = _add_patch(page, tree, patch) and len(files) <= SHOWN_FILES and not is_large
    cut = "" if whole else "[Cut. For the rest, compare one path at a time.]"
    return page.reading(header=header, footer=cut).model_copy(update={"base": since})


async def _starting_point(tree: Tree, base: str | None) -> tuple[str, str]:
    if base is None:
        parents = (await _git(tree, "log", "-1", "--format=%P", tree.commit)).text.split()
        return parents[0] if parents else EMPTY_TREE, ""
    fork = (await git("merge-base", base, tree.commit, git_dir=tree.git_dir, check=False)).text
    counts = await _git(tree, "rev-list", "--count", "--left-right", f"{base}...{tree.commit}")
    behind, ahead = map(int, counts.text.split())
    header = f"{tree.commit[:10]} is {counted(ahead, 'commit')} ahead of {base[:10]}, and {behind:,} behind."
    if ahead > SHOWN_COMMITS:
        header += f" At most {SHOWN_COMMITS} are listed, newest first."
    return fork or base, header if fork else f"{header} They share no history."


def _add_patch(page: Page, tree: Tree, patch: Output) -> bool:
    """False if it did not all fit."""
    whole_lines = patch.stdout[: patch.stdout.rfind(b"\n") + 1]
    for file in re.split(rb"(?m)^(?=diff --git )", whole_lines)[1:]:
        # The headers are git's own, and only the hunks are in the file's encoding.
        headers, mark, hunks = file.partition(b"\n@@")
        old_path = new_path = ""
        for line in numbered_patch(headers.decode(errors="replace") + decode(mark + hunks)):
            text = clipped(line.text)
            if text.startswith("--- a/"):
                old_path = text.removeprefix("--- a/").removesuffix("\t")
            elif text.startswith("+++ b/"):
                new_path = text.removeprefix("+++ b/").removesuffix("\t")
            if text.startswith(("index ", "--- ", "+++ ")):
                continue
            if line.new and new_path in tree.entries:
                fits = page.quote(new_path, line.new, text)
            elif line.old and not line.new and old_path:
                fits = page.quote(old_path, line.old, text, removed=True)
            else:
                fits = page.add(text)
            if not fits:
                return False
    return not patch.cut


def _changed_file(numstat: str) -> str:
    added, removed, name = numstat.split("\t", 2)
    return f"{name}  (binary)" if added == "-" else f"{name}  +{added} -{removed}"


def _blamed_commits(blamed: Output) -> Iterator[str]:
    for record in re.split(rb"\n\t[^\n]*\n", blamed.stdout)[:-1]:
        first, *rest = record.split(b"\n")
        fields = {name: printable(value) for name, _, value in (line.partition(b" ") for line in rest)}
        day = datetime.fromtimestamp(min(int(fields[b"author-time"]), 2**37), UTC).date()
        yield excerpt(f"{first[:10].decode()} {day} {fields[b'author']}: {fields[b'summary']}")


def _pathspec(tree: Tree, path: str) -> list[bytes]:
    if path in tree.entries:
        return [tree.entries[path].raw_path]
    return [path.encode()] if path else []


def _lines(output: Output) -> list[str]:
    return [printable(line.rstrip()[:500]) for line in output.stdout.split(b"\n") if line.strip()]


async def _git(tree: Tree, *arguments: str | bytes, limit: int = 32 * 2**20) -> Output:
    try:
        output = await git(*arguments, git_dir=tree.git_dir, timeout=GIT_SECONDS, limit=limit, check=False)
    except GitFailed:
        raise Problem("That is too much history to go through. Narrow it to one file or folder.") from None
    if output.code and not output.cut:
        raise GitFailed(output.cause)
    return output
