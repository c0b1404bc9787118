"""The cases of an evaluation: made from a repository's history, or read from a JSONL file."""

import re
from pathlib import Path

from pydantic import ConfigDict, Field, ValidationError

from cli.evaluation.kind import Kind
from infra.source.file_roles import Role, role_of
from infra.source.git import git
from infra.source.tree import Tree
from models.failures import Problem
from models.frozen import Frozen
from models.text.decoding import decode

_COMMITS_READ = 3000
_MOST_FILES = 5
_FEWEST_WORDS = 4
_LONGEST_QUESTION = 4000
_LARGEST_FILE = 8 * 2**20
_FIX = re.compile(r"(?i)\b(fix(e[sd])?|bug(fix)?|crash(es)?|regression)\b")
_CHORE = re.compile(
    r"(?i)^\W*(merge|revert|bump|release|chore|style|docs?|document|ci|wip)\b"
    r"|\b(typos?|spelling|lint\w*|whitespace|typing|type hints?|docstrings?|comments?)\b"
)
_TRAILER = re.compile(r"(?im)^([\w-]+-by|change-id|pr-url):.*$")


class Case(Frozen):
    """For answers, `question` is asked at `commit`. For reviews, `commit` is the fix that is undone."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)

    commit: str = "HEAD"
    question: str = ""
    files: tuple[str, ...] = Field(min_length=1)

    @property
    def title(self) -> str:
        words = "".join(filter(str.isprintable, self.question.partition("\n")[0]))
        return f"{self.commit[:7]} {words[:60]}".strip()


async def from_history(git_dir: Path, kind: Kind, count: int) -> list[Case]:
    """The newest commits that changed a few files of code, and whose message does not name them."""
    shape = (
        "--no-show-signature",
        "--no-renames",
        "--diff-filter=M",
        "--name-only",
        "--format=%x00%H %P%x00%B%x00",
    )
    log = await git("log", f"-{_COMMITS_READ}", "--no-merges", *shape, git_dir=git_dir, check=False)
    fields = log.text.split("\0")[1:]
    cases = []
    for commits, message, names in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        commit, *parents = commits.split()
        files = tuple(name for name in names.split("\n") if name and role_of(name) is Role.CODE)
        subject, question = message.partition("\n")[0], _TRAILER.sub("", message).strip()
        if not parents or not 1 <= len(files) <= _MOST_FILES or _CHORE.search(subject):
            continue
        if kind is Kind.REVIEWS and _FIX.search(subject):
            cases.append(Case(commit=commit, question=subject, files=files))
        gives_away = any(Path(file).name in question for file in files)
        if kind is Kind.ANSWERS and len(question.split()) >= _FEWEST_WORDS and not gives_away:
            cases.append(Case(commit=parents[0], question=question[:_LONGEST_QUESTION], files=files))
    if not cases:
        wanted = "fixes a bug in" if kind is Kind.REVIEWS else "describes a change to"
        raise Problem(f"No recent commit {wanted} 1 to {_MOST_FILES} files of code. Give cases with --cases.")
    return cases[:count]


async def from_file(git_dir: Path, kind: Kind, path: Path) -> list[Case]:
    """Every line is checked before anything is spent."""
    if path.stat().st_size > _LARGEST_FILE:
        raise Problem(f"{path} is over {_LARGEST_FILE // 2**20} MB.")
    cases = []
    for number, line in enumerate(decode(path.read_bytes()).split("\n"), 1):
        try:
            if line.strip():
                cases.append(await _checked(git_dir, kind, Case.model_validate_json(line.strip())))
        except ValidationError as invalid:
            faults = (f"{'.'.join(map(str, e['loc']))} {e['msg']}".strip() for e in invalid.errors())
            raise Problem(f"{path}, line {number}: {'; '.join(faults)}") from None
        except Problem as problem:
            raise Problem(f"{path}, line {number}: {problem}") from None
    if not cases:
        raise Problem(f"{path} has no cases. Each is one line of JSON.")
    return cases


async def commit_of(git_dir: Path, name: str) -> str | None:
    if not name.isprintable():
        return None
    arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    return (await git(*arguments, git_dir=git_dir, check=False)).text or None


async def _checked(git_dir: Path, kind: Kind, case: Case) -> Case:
    if not (commit := await commit_of(git_dir, case.commit)):
        raise Problem(f"This checkout has no commit {case.commit!r}.")
    if kind is Kind.ANSWERS and not case.question:
        raise Problem("It has no question.")
    tree = await Tree.load(git_dir, commit)
    files = tuple(tree.file(name).path for name in case.files)
    if kind is Kind.REVIEWS:
        changed = await git("diff-tree", "-r", "--name-only", commit, "--", *files, git_dir=git_dir)
        if "\n" not in changed.text:
            raise Problem(f"Commit {commit[:7]} changed none of these files, so there is nothing to undo.")
    return case.model_copy(update={"commit": commit, "files": files})
