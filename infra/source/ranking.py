"""Scores a file, and each of its passages, against a query. `bench.find_code` measures any change here."""

import math
import posixpath
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from infra.source.file_roles import Role
from infra.source.passages import Passage
from infra.source.question import Query, Question
from infra.source.terms import WORD, parts_of, stem, terms_of

_USUAL_PASSAGE, _USUAL_FILE = 80, 1500  # terms
_STANDS_FOR_FOLDER = ("index", "mod", "__init__", "main", "lib", "init")


class Evidence(NamedTuple):
    """How well a file matches in each respect, from 0 to 1."""

    passage: float  # BM25 of its best passage
    passage_name: float  # the query's terms in the name of that passage's definition
    pairs: float  # the query's neighbouring terms that are neighbours there too
    file: float  # BM25 of the whole file
    file_names: float  # the query's terms in the names of all its definitions
    defines: float  # it defines a name that the question has
    filename: float  # the query's terms in its name
    filename_whole: float  # how much of its name the query has
    folder: float
    mentioned: float  # the question has its path
    size: float


WEIGHTS = Evidence(
    passage=1.0,
    passage_name=0.2,
    pairs=0.3,
    file=1.0,
    file_names=0.3,
    defines=1.0,
    filename=0.5,
    filename_whole=0.3,
    folder=0.2,
    mentioned=0.5,
    size=0.2,
)
ROLE_FACTORS = {
    Role.CODE: 1.0,
    Role.SETTINGS: 0.75,
    Role.EXAMPLE: 0.65,
    Role.DOCS: 0.5,
    Role.TEST: 0.5,
    Role.VENDORED: 0.4,
}
_ASKED_FOR_FACTOR = 1.25


class Document(NamedTuple):
    """A file as the index has it: a line of `names` and of `body` for each passage."""

    passages: list[Passage]
    names: list[str]
    body: list[str]


class PathTerms(NamedTuple):
    name: frozenset[str]
    name_parts: tuple[str, ...]
    folder: frozenset[str]


@lru_cache(maxsize=2**14)
def path_terms(path: str) -> PathTerms:
    folder, filename = posixpath.split(path)
    name = filename.lstrip(".").partition(".")[0]
    if name in _STANDS_FOR_FOLDER and folder:
        folder, name = posixpath.split(folder)
    parts = [part for word in WORD.findall(name) for part in parts_of(word)]
    whole = frozenset([*terms_of(name).split(), stem("".join(parts))])
    return PathTerms(whole, tuple(map(stem, parts)), _folder_terms(folder))


@lru_cache(maxsize=2**12)
def _folder_terms(folder: str) -> frozenset[str]:
    return frozenset(terms_of(folder).split())


def role_factor(role: Role, question: Question) -> float:
    """A long question, such as a bug report, mentions tests and docs without asking for them."""
    usual = ROLE_FACTORS[role]
    return usual + (_ASKED_FOR_FACTOR - usual) * question.brevity**2 if role in question.roles else usual


def is_mentioned(path: str, question: Question) -> float:
    """How surely the question names this file, from 0 to 1: by path or dotted module, or by bare name."""
    module = "/" + posixpath.splitext(path)[0]
    found = 0.0
    for named in question.files:
        if f"/{path}".endswith(f"/{named}") or named.endswith(f"/{path}"):
            found = max(found, 1.0 if "/" in named or named == path else 0.6)
        elif module.count("/") > 1 and f"{module}/" in f"/{named.replace('.', '/')}/":
            found = 1.0
    return found


def weigh(path: str, document: Document, query: Query, question: Question) -> tuple[Evidence, list[Passage]]:
    """The evidence for a file, and its passages that match, best first."""
    is_wanted = query.terms.__contains__
    in_file: Counter[str] = Counter()
    in_names: Counter[str] = Counter()
    defined: dict[str, float] = {}
    scored, length = [], 0
    for passage, names, body in zip(*document, strict=True):
        terms = body.split()
        length += len(terms)
        found = list(filter(is_wanted, terms))
        named = names.split()
        defines = {name: query.names[name] for name in query.names.keys() & named}
        if not (found or defines):
            continue
        named = list(filter(is_wanted, named))
        in_file.update(found)
        in_names.update(named)
        defined |= defines
        own = _bm25(Counter(found), query, len(terms) / _USUAL_PASSAGE)
        name = sum(query.terms[term] for term in set(named))
        pairs = 0.0
        if len(found) > 1:
            padded = f" {body} "
            pairs = sum(weight for pair, weight in query.pairs.items() if pair in padded)
        score = WEIGHTS.passage * own + WEIGHTS.passage_name * name + WEIGHTS.pairs * pairs
        scored.append((score + WEIGHTS.defines * sum(defines.values()), (own, name, pairs), passage))
    scored.sort(key=lambda each: -each[0])
    of_path = path_terms(path)
    sureness = math.sqrt(question.brevity)  # a long question has many names by chance
    evidence = Evidence(
        *(scored[0][1] if scored else (0.0, 0.0, 0.0)),
        file=_bm25(in_file, query, length / _USUAL_FILE, saturation=3),
        file_names=_bm25(in_names, query, 1),
        defines=sureness * sum(defined.values()),
        filename=sum(query.terms.get(term, 0) for term in of_path.name),
        filename_whole=sureness * _share_of_name(of_path, query),
        folder=sum(query.terms.get(term, 0) for term in of_path.folder - of_path.name),
        mentioned=is_mentioned(path, question),
        size=min(math.log1p(length) / 10, 1),
    )
    return evidence, [passage for _, _, passage in scored] or document.passages[:1]


def score(evidence: Evidence) -> float:
    return sum(weight * value for weight, value in zip(WEIGHTS, evidence, strict=True))


def _bm25(counts: Mapping[str, int], query: Query, length: float, saturation: float = 1.2) -> float:
    """The BM25 score. `length` is relative to the usual one."""
    half = saturation * (0.5 + 0.5 * length)
    return sum(query.terms[term] * count / (count + half) for term, count in counts.items())


def _share_of_name(of_path: PathTerms, query: Query) -> float:
    parts = of_path.name_parts
    if any(term in query.terms for term in of_path.name.difference(parts)):
        return 1.0
    return (sum(part in query.terms for part in parts) / len(parts)) ** 2 if parts else 0.0
