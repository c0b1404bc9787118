"""Measures how well `find_code` ranks: `python -m bench.find_code BENCHMARKS CLONES [NAME...]`.

BENCHMARKS is the `benchmarks` folder of MinishLab/semble, whose questions are model-labelled. CLONES holds a
clone of each repository under its name there. Indexes are kept in CLONES/.indexes.

Three figures are printed for each repository:
- NDCG@10 as that benchmark defines it, with only the folder that it names indexed;
- the same with the whole repository indexed, tests and docs included, as a user has it;
- for long questions: how often a file that a commit changed is among the first five for its message.
"""

import asyncio
import json
import math
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from infra.source.file_roles import Role, role_of
from infra.source.find import best_files, best_passages, read_question
from infra.source.shared_work import SharedWork
from infra.source.snapshot import Snapshot
from infra.source.symbols import Symbols
from infra.source.texts import Texts
from infra.source.tree import Tree
from models.source import Span

# The weights were chosen on the first group alone.
TUNING = ("flask", "express", "gin", "axum", "gson", "monolog", "rack", "alamofire", "libuv", "plug")
HELD_OUT = ("requests", "redux", "chi", "serde", "commons-lang", "ecto", "sinatra", "vapor", "zod", "dapper")
LONG_QUESTIONS = 20
LONG_QUESTION_WORDS = 40


def git(git_dir: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", git_dir, *arguments], capture_output=True, check=True).stdout


async def indexed(clone: Path, commit: str, root: str | None) -> Snapshot:
    git_dir = Path(git(clone, "rev-parse", "--absolute-git-dir").decode().strip())
    listing = git(clone, "ls-tree", "-r", "-z", "--long", commit, *filter(None, [root]))
    present = (entry + b"\0" for entry in listing.split(b"\0")[:-1] if b" BAD\t" not in entry)
    tree = Tree(git_dir, commit, b"".join(present))  # a clone may lack its largest files
    folder, work = clone.parent / ".indexes" / f"{clone.name}-{'root' if root else 'all'}", SharedWork()
    folder.mkdir(parents=True, exist_ok=True)
    snapshot = Snapshot(tree, Texts(tree, folder, work), Symbols(tree, folder, work))
    await snapshot.symbols.build()
    return snapshot


async def shown(snapshot: Snapshot, question: str) -> list[Span]:
    """The lines that the model would get, in their order."""
    hits = await best_files(snapshot, read_question(question))
    return [found.reading.spans[0] for found in await best_passages({"": (snapshot, hits)})]


def ndcg(spans: list[Span], targets: list[Any]) -> float:
    ranks = set()
    for target in targets:
        wanted = {"path": target} if isinstance(target, str) else target
        for rank, span in enumerate(spans[:10]):
            overlaps = (
                span.start <= wanted.get("end_line", math.inf) and wanted.get("start_line", 0) <= span.end
            )
            if f"/{span.path}".endswith(f"/{wanted['path']}") and overlaps:
                ranks.add(rank)
                break
    ideal = sum(1 / math.log2(rank + 2) for rank in range(min(len(targets), 10)))
    return sum(1 / math.log2(rank + 2) for rank in ranks) / ideal


def long_questions(clone: Path, snapshot: Snapshot) -> list[tuple[str, set[str]]]:
    """Recent long commit messages, with the code that each changed. They are asked at the pinned commit."""
    log = git(
        clone,
        "log",
        "-1500",
        "--no-merges",
        "--no-renames",
        "--name-only",
        "--format=%x00%B%x00",
        snapshot.commit,
    )
    fields = log.decode(errors="replace").split("\0")[1:]
    cases = []
    for message, names in zip(fields[::2], fields[1::2], strict=True):
        changed = {
            name for name in names.split() if name in snapshot.tree.entries and role_of(name) is Role.CODE
        }
        if (
            1 <= len(changed) <= 3
            and len(message.split()) >= LONG_QUESTION_WORDS
            and "dependabot" not in message
        ):
            cases.append((message[:10_000], changed))
    return cases[:LONG_QUESTIONS]


async def measure(benchmarks: Path, clone: Path, spec: dict[str, Any]) -> list[list[float]]:
    tasks = json.loads((benchmarks / "annotations" / f"{clone.name}.json").read_text())
    whole = await indexed(clone, spec["revision"], None)
    part = await indexed(clone, spec["revision"], spec.get("benchmark_root"))
    figures = [
        [
            ndcg(await shown(snapshot, task["query"]), task["relevant"] + task.get("secondary", []))
            for task in tasks
        ]
        for snapshot in (part, whole)
    ]
    found = []
    for message, changed in long_questions(clone, whole):
        first = list(dict.fromkeys(span.path for span in await shown(whole, message)))[:5]
        found.append(float(not changed.isdisjoint(first)))
    return [*figures, found]


def report(name: str, figures: list[list[float]]) -> None:
    cells = (f"{statistics.fmean(each or [math.nan]):.3f} of {len(each):3}" for each in figures)
    print(f"{name:14}", *cells, sep="    ", flush=True)


async def main(benchmarks: Path, clones: Path, names: list[str]) -> None:
    specs = {spec["name"]: spec for spec in json.loads((benchmarks / "repos.json").read_text())}
    print(f"{'':18}{'NDCG@10':16}{'whole repo':16}long questions")
    for title, group in (
        {"all named": names}.items() if names else {"tuning": TUNING, "held out": HELD_OUT}.items()
    ):
        totals: list[list[float]] = [[], [], []]
        for name in group:
            report(name, figures := await measure(benchmarks, clones / name, specs[name]))
            totals = [total + each for total, each in zip(totals, figures, strict=True)]
        report(title.upper(), totals)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
