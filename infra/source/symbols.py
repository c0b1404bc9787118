"""A commit's index of symbols and search terms. It is built in the background, from the new blobs only."""

import asyncio
import hashlib
import json
import os
import re
import signal
import sys
import time
from collections.abc import Sequence
from functools import cache, cached_property, partial
from importlib.metadata import version
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from infra.source.languages import LANGUAGES, QUERIES, language_of
from infra.source.passages import Indexed
from infra.source.search_index import SearchIndex
from infra.source.shared_work import SharedWork
from infra.source.store import Store
from infra.source.tree import Entry, Tree, batches
from models.failures import Problem

BATCH_BYTES = 4 * 2**20
PARSERS = min(os.cpu_count() or 1, 4)
ABANDONED_SECONDS = 7 * 24 * 3600
UNPARSED = b"null"
FILE_AT_FAULT = (signal.SIGPROF, signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS)
SCHEMA = """
    CREATE TABLE IF NOT EXISTS symbols (
        blob TEXT NOT NULL REFERENCES blobs ON DELETE CASCADE, name TEXT NOT NULL, fields TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS symbols_by_name ON symbols (name COLLATE NOCASE);
    CREATE INDEX IF NOT EXISTS symbols_by_blob ON symbols (blob);
    CREATE TABLE IF NOT EXISTS documents (
        id INTEGER PRIMARY KEY, blob TEXT NOT NULL UNIQUE REFERENCES blobs ON DELETE CASCADE,
        is_generated INTEGER NOT NULL, passages TEXT NOT NULL, names TEXT NOT NULL, body TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS documents_by_id ON documents (id, blob, is_generated);
    CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5 (
        names, body, content = documents, content_rowid = id, tokenize = ascii
    );
    CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab (search, row);
    CREATE TRIGGER IF NOT EXISTS document_removed AFTER DELETE ON documents BEGIN
        INSERT INTO search (search, rowid, names, body) VALUES ('delete', old.id, old.names, old.body);
    END;
"""
_DOCUMENT = "INSERT INTO documents (blob, names, body, passages, is_generated) VALUES (?, ?, ?, ?, ?)"


class Symbol(NamedTuple):
    name: str
    kind: str
    owner: str
    line: int
    end: int
    text: str

    @property
    def full_name(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


class Definition(NamedTuple):
    file: Entry
    symbol: Symbol


class Symbols:
    """A commit's symbol index. `build` must have returned before any lookup."""

    def __init__(self, tree: Tree, folder: Path, work: SharedWork) -> None:
        self._tree = tree
        self._folder = folder
        self._store = Store(folder / f"symbols-{configuration_digest()}.sqlite", work, SCHEMA)
        self._files: dict[str, list[Entry]] = {}
        for entry in tree.files:
            self._files.setdefault(_id(entry), []).append(entry)
        self._blobs = {blob: entries[0] for blob, entries in self._files.items()}

    async def build(self) -> None:
        await self._store.build(self._tree.commit, self._blobs, self._index)

    @cached_property
    def search_index(self) -> SearchIndex:
        return SearchIndex(self._store, self._files)

    async def named(self, name: str) -> list[Definition]:
        """The definitions with this name, in any letter case."""
        return await self._definitions("name = ? COLLATE NOCASE", name)

    async def named_like(self, part: str) -> list[Definition]:
        return await self._definitions("instr(lower(name), ?)", part.lower())

    async def defined_in(self, files: Sequence[Entry]) -> list[Definition]:
        blobs = json.dumps(list(set(map(_id, files))))
        return await self._definitions("blob IN (SELECT value FROM json_each(?))", blobs)

    async def uses(self, name: str) -> dict[Entry, list[int]]:
        """The lines on which code, and not a comment or a string, has that name."""
        query = """SELECT json_group_array(json_array(blobs.id, json(use.value)))
                   FROM blobs, json_each(data) AS use WHERE data GLOB ? AND use.key = ?"""
        pattern = "*" + re.sub(r"[*?\[]", "?", json.dumps(name)[1:]) + "*"
        rows = await self._store.rows(query, [pattern, name])
        return {file: lines for blob, lines in rows for file in self._files.get(blob, ())}

    async def popularity(self) -> dict[str, int]:
        """For each name, how many files use it."""
        query = """SELECT json_group_array(json_array(name, files)) FROM (
                       SELECT use.key AS name, count(*) AS files FROM json_each(?) AS wanted
                       CROSS JOIN blobs ON blobs.id = wanted.value, json_each(data) AS use
                       GROUP BY use.key)"""
        return dict(await self._store.rows(query, [json.dumps(list(self._blobs))]))

    async def _definitions(self, condition: str, parameter: str) -> list[Definition]:
        query = f"SELECT json_group_array(json_array(blob, json(fields))) FROM symbols WHERE {condition}"
        rows = await self._store.rows(query, [parameter])
        return [
            Definition(file, Symbol(*fields)) for blob, fields in rows for file in self._files.get(blob, ())
        ]

    async def _index(self, entries: list[Entry]) -> None:
        self._drop_abandoned()
        waiting = batches(sorted(entries, key=lambda entry: language_of(entry.path) or ""), BATCH_BYTES)

        async def work() -> None:
            while waiting:
                batch = waiting.pop()
                await self._store.run(partial(_insert, batch, await _parse(self._tree, batch)))

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(PARSERS):
                    workers.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    def _drop_abandoned(self) -> None:
        """Deletes other configurations' indexes once old: a worker may still run the earlier release."""
        for file in self._folder.glob("symbols-*"):
            if (
                configuration_digest() not in file.name
                and file.stat().st_mtime < time.time() - ABANDONED_SECONDS
            ):
                file.unlink(missing_ok=True)


async def symbols_of(tree: Tree, entry: Entry) -> list[Symbol] | None:
    """One file's definitions, without waiting for an index. None if the parser gave up on it."""
    (line,) = await _parse(tree, [entry])
    return (
        None if line == UNPARSED else [Symbol(*fields) for fields in json.loads(line.partition(b"\t")[0])[0]]
    )


@cache
def configuration_digest() -> str:
    """A digest of everything that affects how a blob is parsed."""
    sources = [
        *sorted(QUERIES.glob("*.scm")),
        *(QUERIES.with_name(f"{module}.py") for module in ("parser", "languages", "passages", "terms")),
    ]
    versions = [version(language.module) for language in LANGUAGES.values()]
    parts = [
        SCHEMA,
        *map(version, ("tree_sitter", "pystemmer", "chardet")),
        *versions,
        *(path.read_text() for path in sources),
    ]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def _id(entry: Entry) -> str:
    return f"{entry.blob}.{language_of(entry.path)}"


async def _parse(tree: Tree, entries: list[Entry]) -> list[bytes]:
    """A line of JSON for each file. One that kills the parser is left out; a new parser takes the rest."""
    contents = await tree.contents(entry.blob for entry in entries)
    requests = []
    for entry in entries:
        source = contents[entry.blob]
        requests.append(f"{language_of(entry.path)} {len(source)}\n".encode() + source)
    answers: list[bytes] = []
    while len(answers) < len(requests):
        answers += await _run_parser(b"".join(requests[len(answers) :]))
    return answers[: len(requests)]


async def _run_parser(requests: bytes) -> list[bytes]:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "infra.source.parser"),
        cwd=Path(__file__).parents[2],
        env={name: os.environ[name] for name in ("PYTHONPATH", "LD_LIBRARY_PATH") if name in os.environ},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        output, _ = await process.communicate(requests)
    finally:
        if process.returncode is None:
            process.kill()
            await process.communicate()
    answers = output.split(b"\n")[:-1]
    if process.returncode == 0:
        return answers
    if -(process.returncode or 0) in FILE_AT_FAULT:
        return [*answers, UNPARSED]
    raise Problem("The source could not be parsed; RepoDesk's log says why. Plain search still works.")


def _insert(entries: list[Entry], answers: list[bytes], db: Connection) -> None:
    db.execute("BEGIN IMMEDIATE")
    stored = db.execute("SELECT coalesce(max(id), 0) FROM documents").fetchone()[0]
    for entry, answer in zip(entries, answers, strict=True):
        syntax, _, terms = answer.decode().partition("\t")
        parsed = {"blob": _id(entry), "answer": syntax}
        uses = "INSERT OR IGNORE INTO blobs VALUES (:blob, coalesce(json_extract(:answer, '$[1]'), '{}'))"
        if db.execute(uses, parsed).rowcount:
            db.execute(
                "INSERT INTO symbols "
                "SELECT :blob, json_extract(value, '$[0]'), value FROM json_each(:answer, '$[0]')",
                parsed,
            )
            if terms and (file := Indexed(*json.loads(terms))).passages:
                row = (_id(entry), file.names, file.body, json.dumps(file.passages), file.is_generated)
                db.execute(_DOCUMENT, row)
    # All at once, because FTS5 writes out a segment after each statement.
    db.execute(
        "INSERT INTO search (rowid, names, body) SELECT id, names, body FROM documents WHERE id > ?", [stored]
    )
