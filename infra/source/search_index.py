"""Finds a question's best files: SQLite's FTS5 picks candidates by BM25, and `ranking` orders them."""

import heapq
import json
from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from functools import cached_property, partial
from sqlite3 import Connection
from typing import NamedTuple

from infra.source import ranking
from infra.source.file_roles import Role, role_of
from infra.source.passages import Passage
from infra.source.question import Query, Question
from infra.source.store import Store
from infra.source.tree import Entry

CANDIDATES = 40
_MATCHED_TERMS = 16  # of a long question: each term costs a pass over the files that have it
_COUNTS = "SELECT term, doc FROM json_each(?) CROSS JOIN vocabulary ON term = value"
_MATCHES = """
    SELECT json_group_array(json_array(blob, is_generated, score)) FROM
    (SELECT rowid AS found, -bm25(search, 3, 1) AS score FROM search WHERE search MATCH ? LIMIT -1)
    CROSS JOIN documents INDEXED BY documents_by_id ON id = found
"""
_DOCUMENTS = """
    SELECT blob, is_generated, passages, names, body FROM json_each(?) CROSS JOIN documents ON blob = value
"""


class Hit(NamedTuple):
    score: float  # comparable between repositories
    file: Entry
    passages: list[Passage]  # best first
    query: Query


class SearchIndex:
    """The part of a commit's index that holds search terms. It needs that index built."""

    def __init__(self, store: Store, files: Mapping[str, list[Entry]]) -> None:
        self._store = store
        self._files = files  # by the id of their blob in the store

    async def find(self, question: Question, scope: Container[str]) -> list[Hit]:
        """The best files among the paths in `scope`, best first."""
        return await self._store.run(partial(self._find, question, scope))

    def _find(self, question: Question, scope: Container[str], db: Connection) -> list[Hit]:
        counts = dict(db.execute(_COUNTS, [json.dumps(question.vocabulary)]).fetchall())
        query = question.weighed(counts, len(self._files))
        candidates = self._candidates(question, query, scope, db)
        hits = []
        for blob, is_generated, passages, names, body in db.execute(_DOCUMENTS, [json.dumps([*candidates])]):
            file = candidates[blob]
            document = ranking.Document(
                [Passage(*fields) for fields in json.loads(passages)], names.split("\n"), body.split("\n")
            )
            evidence, best = ranking.weigh(file.path, document, query, question)
            factor = ranking.role_factor(Role.VENDORED if is_generated else self._roles[file.path], question)
            hits.append(Hit(ranking.score(evidence) * factor * query.coverage, file, best, query))
        return sorted(hits, key=lambda hit: (-hit.score, hit.file.path))

    def _candidates(
        self, question: Question, query: Query, scope: Container[str], db: Connection
    ) -> dict[str, Entry]:
        """The files worth ranking, chosen by a rough score. Of identical files, only the best placed one."""
        rough: defaultdict[str, float] = defaultdict(float)
        generated = set()
        strongest = [term for term, _ in Counter(query.terms).most_common(_MATCHED_TERMS)]
        for terms, weight in ((strongest, 1.0), (list(query.names), sum(query.names.values()))):
            expression = " OR ".join(f'"{term}"' for term in terms)
            matches = json.loads(db.execute(_MATCHES, [expression]).fetchone()[0]) if terms else []
            best = max((score for _, _, score in matches), default=1)
            for blob, is_generated, score in matches:
                rough[blob] += weight * score / best
                if is_generated:
                    generated.add(blob)
        for term, weight in query.terms.items():
            for blob in self._named.get(term, ()):
                rough[blob] += weight
        for blob in self._mentioned(question):
            rough[blob] += 0.5
        factors = {role: ranking.role_factor(role, question) for role in Role}
        scored = (
            (
                score * factors[Role.VENDORED if blob in generated else self._roles[file.path]],
                file.path,
                blob,
                file,
            )
            for blob, score in rough.items()
            for file in self._files.get(blob, ())
            if file.path in scope
        )
        return {blob: file for _, _, blob, file in reversed(heapq.nlargest(CANDIDATES, scored))}

    def _mentioned(self, question: Question) -> set[str]:
        terms = {
            term
            for named in question.files
            for part in named.replace(".", "/").split("/")[-3:]
            for term in ranking.path_terms(part).name
        }
        alike = {blob for term in terms for blob in self._named.get(term, ())}
        return {blob for blob in alike if ranking.is_mentioned(self._files[blob][0].path, question)}

    @cached_property
    def _roles(self) -> dict[str, Role]:
        return {file.path: role_of(file.path) for files in self._files.values() for file in files}

    @cached_property
    def _named(self) -> dict[str, list[str]]:
        """For each term, the blobs that have it in their file's name."""
        named = defaultdict(list)
        for blob, files in self._files.items():
            for term in {term for file in files for term in ranking.path_terms(file.path).name}:
                named[term].append(blob)
        return named
