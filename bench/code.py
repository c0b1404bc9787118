"""Times the symbol index and compares it with universal-ctags: `python -m bench.code PATH...`."""

import asyncio
import json
import random
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from bench.source import report, served
from infra.source.history import blame, history
from infra.source.languages import language_of
from infra.source.mirrors import Mirrors
from infra.source.navigation import definition, outline, references
from infra.source.repository_map import repository_map
from infra.source.snapshot import Snapshot
from infra.source.symbols import Definition
from tests.source.origin import Origin

CTAGS_KINDS = {"function", "func", "method", "generator", "class", "struct", "interface"}
LOOKUPS = 200


def tagged(folder: Path, paths: list[str]) -> set[tuple[str, str, int]]:
    """The functions and classes that ctags finds. It calls a Python method a member."""
    command = [
        "ctags",
        "--output-format=json",
        "--fields=+nK",
        "--excmd=number",
        "--extras=-{anonymous}",
        "-L-",
    ]
    listed = subprocess.run(
        command, cwd=folder, input="\n".join(paths), capture_output=True, text=True, check=True
    )
    return {
        (tag["path"], tag["name"].replace(" ", ""), tag["line"])
        for tag in map(json.loads, listed.stdout.splitlines())
        if tag["kind"] in CTAGS_KINDS or (tag["kind"] == "member" and language_of(tag["path"]) == "python")
    }


def compare_with_ctags(folder: Path, snapshot: Snapshot, definitions: list[Definition]) -> None:
    """A definition agrees when its file, name and line are all the same."""
    theirs = tagged(folder, [file.path for file in snapshot.tree.files if language_of(file.path)])
    ours = {(file.path, symbol.name.replace(" ", ""), symbol.line) for file, symbol in definitions}
    agreed = Counter(language_of(path) for path, _, _ in theirs & ours)
    for language, total in Counter(language_of(path) for path, _, _ in theirs).most_common():
        print(f"{language:12} {agreed[language]:7,} of {total:7,}  {agreed[language] / total:.2%}")
    print(f"agrees with ctags, all: {len(theirs & ours) / len(theirs):.2%}; it alone has, for example:")
    for path, name, line in random.Random(0).sample(sorted(theirs - ours), min(8, len(theirs - ours))):
        print(f"    {path}:{line} {name}")


async def indexed(origin: Origin, mirrors: Mirrors, commit: str) -> Snapshot:
    snapshot = await mirrors.snapshot("bench", origin.remote, commit)
    await snapshot.texts.load()
    await snapshot.symbols.build()
    return snapshot


async def main(repository: Path) -> None:
    async with served(repository) as (origin, mirrors):
        commit = origin.git("rev-parse", "HEAD")
        await mirrors.mirror("bench").require(origin.remote, commit)
        await report("first index", partial(indexed, origin, mirrors, commit), 1)
        snapshot = await indexed(origin, mirrors, commit)
        definitions = await snapshot.symbols.defined_in(snapshot.tree.files)
        print(f"{len(snapshot.tree.entries):,} files, {len(definitions):,} definitions")
        compare_with_ctags(origin.folder, snapshot, definitions)

        sample = random.Random(0).choices(definitions, k=LOOKUPS)
        names = iter(item.symbol.name for item in sample * 2)
        await report("definition of a random symbol", lambda: definition(snapshot, next(names)), LOOKUPS)
        await report("references of a random symbol", lambda: references(snapshot, next(names)), 20)
        path = sample[0].file.path
        for tool in (outline, history, blame):
            await report(tool.__name__, partial(tool, snapshot, path), 3)
        await report("repository map", partial(repository_map, snapshot), 3)

        source = (origin.folder / path).read_bytes()
        pushes = iter([origin.commit({path: source + b"\n" * number}) for number in range(1, 6)])
        await report("one-file update, with its fetch", lambda: indexed(origin, mirrors, next(pushes)), 5)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(f"\n{argument}")
        asyncio.run(main(Path(argument)))
