"""Turns a branch, tag, pull request or commit, however a person writes it, into a commit in the mirror."""

import difflib
import hashlib
import re
from urllib.parse import unquote

from infra.source.git import git
from infra.source.mirror import COMMIT, Mirror
from infra.source.page import counted
from models.failures import Problem
from models.source import Reading, Remote

LONGEST_REF = 400
SHOWN_REFS = 60
PULL = re.compile(r"(?:#|pr[ #/-]*|pull request[ #]*|(?:refs/)?pulls?/)(\d{1,9})(?:/\w*)*", re.IGNORECASE)
ADDRESS = re.compile(r"https?://[^/]+/[^/]+/[^/]+/(?:tree/|commits?/|releases/tag/)?([^?#]+).*")
ANCESTOR = re.compile(r"(.*?)((?:[~^]\d{0,6})*)", re.DOTALL)
FORBIDDEN = re.compile(r"[\x00-\x20\x7f~^:?*\[\\\ud800-\udfff]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|[./]$|^/")
ABBREVIATED = re.compile(r"[0-9a-f]{7,39}")


def split_ref(typed: str) -> tuple[str, str]:
    """The name, empty for the default branch, and the steps back from it, such as `~3`."""
    if len(typed) > LONGEST_REF:
        raise Problem(f"A branch or tag name has at most {LONGEST_REF} characters.")
    bare = typed.strip().strip("`'\"").rstrip("/")
    if address := ADDRESS.fullmatch(bare):
        bare = unquote(address[1]).rstrip("/")
    parts = ANCESTOR.fullmatch(bare)
    assert parts
    return "" if parts[1] == "HEAD" else parts[1], parts[2]


def names_commit(typed: str, commit: str) -> bool:
    """Whether the typed ref names the commit itself, and not a branch or tag that points at it."""
    name, steps = split_ref(typed)
    return bool(steps) or (len(name) >= 7 and commit.startswith(name.lower()))


async def resolve(mirror: Mirror, remote: Remote, name: str) -> str:
    """The remote is asked each time, so a branch is never stale."""
    if COMMIT.fullmatch(name.lower()):
        await mirror.require(remote, name.lower())
        return name.lower()
    if ABBREVIATED.fullmatch(name.lower()) and (commit := await mirror.commit_of(name.lower())):
        return commit
    for ref in _candidates(name):
        # Named by a digest, because `fix` and `fix/a` cannot both be files yet a remote has each in turn.
        local = f"refs/named/{hashlib.sha256(ref.encode()).hexdigest()[:32]}"
        if await mirror.fetch(remote, f"+{ref}:{local}") and (commit := await mirror.commit_of(local)):
            return commit
    if pull := PULL.fullmatch(name):
        raise Problem(f"The repository has no pull request #{pull[1]}.")
    branches, tags = await _names(mirror, remote)
    near = difflib.get_close_matches(name, branches + tags)
    advice = f"Did you mean {', '.join(near)}?" if near else "Name a commit of another branch in full."
    raise Problem(f"The repository has no branch, tag or commit {name!r}. {advice}")


async def step_back(mirror: Mirror, commit: str, steps: str) -> str:
    if not steps:
        return commit
    if ancestor := await mirror.commit_of(commit + steps):
        return ancestor
    raise Problem(f"The history does not go back as far as {steps}.")


async def list_refs(mirror: Mirror, remote: Remote, containing: str = "") -> Reading:
    """Lists branches and tags. `containing` is part of a name, or a commit that they must contain."""
    part = "".join(split_ref(containing)).casefold()
    branches, tags = ([n for n in names if part in n.casefold()] for names in await _names(mirror, remote))
    is_hash = ABBREVIATED.fullmatch(part) or COMMIT.fullmatch(part)
    if is_hash and (holding := await _holding(mirror, remote, part)):
        return Reading(text=holding)
    if is_hash and not (branches or tags):
        raise Problem(
            f"No branch or tag has a commit {part}. Give a pull request's merge commit, not its head."
        )
    cut = "For the rest, give part of a name."
    lines = [
        f"Default branch: {remote.default_branch}",
        *([f"Only the names that have {part!r} in them:"] if part else []),
        _listed(branches, "branch name", cut),
        _listed(tags, "tag", cut),
    ]
    return Reading(text="\n".join(lines))


async def _holding(mirror: Mirror, remote: Remote, typed: str) -> str | None:
    """The tags and branches whose history has the commit. None if there is no such commit."""
    await mirror.fetch(remote, "--prune", "+refs/tags/*:refs/all/tags/*", "+refs/heads/*:refs/all/heads/*")
    if not (commit := await mirror.commit_of(typed)):
        return None
    order = ("--sort=version:refname", "--sort=creatordate")  # the last one decides first
    shape = "--format=%(refname:lstrip=2) (%(creatordate:short))"
    found = await git(
        "for-each-ref", f"--contains={commit}", *order, shape, "refs/all", git_dir=mirror.git_dir
    )
    refs = found.text.split("\n")
    tags = [ref.removeprefix("tags/") for ref in refs if ref.startswith("tags/")]
    branches = [ref.removeprefix("heads/").partition(" ")[0] for ref in refs if ref.startswith("heads/")]
    branches.sort(key=lambda name: name != remote.default_branch)
    first = f"The first tag that has it is {tags[0]}." if tags else "No tag has it yet."
    lines = [
        f"Commit {commit[:10]}. {first} A cherry-picked copy would be another commit.",
        _listed(tags, "tag", "These are the oldest."),
        _listed(branches, "branch name", "There are more."),
    ]
    return "\n".join(lines)


def _listed(names: list[str], noun: str, if_cut: str) -> str:
    cut = f" [Cut. {if_cut}]" if names[SHOWN_REFS:] else ""
    return f"{counted(len(names), noun)}: {', '.join(names[:SHOWN_REFS]) or 'none'}{cut}"


def _candidates(name: str) -> list[str]:
    refs = [f"refs/heads/{name}", f"refs/tags/{name}"]
    if name.startswith(("refs/heads/", "refs/tags/")):
        refs = [name]
    elif name.startswith("origin/"):
        refs.append(f"refs/heads/{name.removeprefix('origin/')}")
    if pull := PULL.fullmatch(name):
        refs.insert(0, f"refs/pull/{int(pull[1])}/head")
    elif re.fullmatch(r"[0-9]{1,6}", name):
        refs.append(f"refs/pull/{name}/head")
    return [ref for ref in refs if not FORBIDDEN.search(ref)]


async def _names(mirror: Mirror, remote: Remote) -> tuple[list[str], list[str]]:
    """The branches, and the tags with the highest version first."""
    refs = await mirror.advertised(remote)
    branches = [ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")]
    tags = [ref.removeprefix("refs/tags/") for ref in refs if ref.startswith("refs/tags/")]
    return branches, sorted(
        tags, key=lambda tag: [int(n) for n in re.findall(r"[0-9]{1,18}", tag)], reverse=True
    )
