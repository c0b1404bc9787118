"""Reads a question into weighted search terms, and the names and files that it mentions."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from infra.source.file_roles import Role, roles_asked_for
from infra.source.terms import WORD, definition_term, parts_of, stem, terms_of, terms_of_word

MOST_TERMS = 32
_CONSIDERED = 300
_MOST_FILES = 50  # the last ones, because a traceback ends where it went wrong
_JOINED_WEIGHT = 0.5
_SHORT_QUESTION = 12  # terms
_FILE = re.compile(r"(?<![\w./-])[\w./-]+\.\w+")
_ADDRESS = re.compile(r"https?://(?!\S*/blob/)\S+")


@dataclass(frozen=True)
class Query:
    """A question as one repository's index sees it. Each mapping's weights add up to 1 at most."""

    terms: dict[str, float]
    pairs: dict[str, float]  # neighbouring terms
    names: dict[str, float]  # the term for a definition of each word that may be a name
    coverage: float  # the share of the question's terms that the repository has at all


class Question:
    def __init__(self, text: str) -> None:
        text = _ADDRESS.sub(" ", text)
        self._words = WORD.findall(text)
        self._sequence = terms_of(text).split()
        counts = Counter(self._sequence)
        if "\n" in text.strip():  # the first line is a title
            counts.update(terms_of(text.strip().partition("\n")[0]).split() * 2)
        self._typed = {term: 1 + math.log(count) for term, count in counts.most_common(_CONSIDERED)}
        plain = [word.casefold() for word in self._words[:_SHORT_QUESTION] if word.isalpha()]
        joined = {stem(first + second): _JOINED_WEIGHT for first, second in pairwise(plain)}  # thread pool
        self._terms = joined | self._typed
        self._names = self._possible_names(text)
        self.files = {name.lstrip("./") for name in _FILE.findall(text)[-_MOST_FILES:]}
        self.brevity = min(1, _SHORT_QUESTION / max(len(self._sequence), 1))
        self.roles: set[Role] = roles_asked_for(text)

    @property
    def is_empty(self) -> bool:
        return not (self._typed or self._names)

    @property
    def vocabulary(self) -> list[str]:
        return [*self._terms, *self._names]

    def weighed(self, files_with: Mapping[str, int], files: int) -> Query:
        """The question as a weighted query. A term counts for more the fewer files have it."""
        rarity = {term: math.log(1 + files / count) for term, count in files_with.items()}
        weights = Counter({term: n * rarity[term] for term, n in self._terms.items() if term in rarity})
        terms = _shares(dict(weights.most_common(MOST_TERMS)))
        pairs = {f" {a} {b} ": terms[a] + terms[b] for a, b in pairwise(self._sequence) if {a, b} <= {*terms}}
        names = {name: n / math.sqrt(files_with[name]) for name, n in self._names.items() if name in rarity}
        known = sum(term in rarity for term in self._typed) / len(self._typed) if self._typed else 1
        return Query(terms, _shares(pairs), _shares(names, least=1), known)

    def _possible_names(self, text: str) -> dict[str, float]:
        """How likely each word is to be the name of something in the code. The last of `A.b` is."""
        names: dict[str, float] = {}
        is_one_name = len(text.split()) == 1
        for number, word in enumerate(self._words[: 4 * _CONSIDERED]):
            if is_one_name:
                likelihood = 1.0 if number == len(self._words) - 1 else 0.1
            elif len(parts_of(word)) > 1 or f"{word}(" in text or f"{word}`" in text:
                likelihood = 0.5
            elif number and word[0].isupper() and terms_of_word(word):
                likelihood = 0.2
            else:
                continue
            is_type = word[0].isupper()
            names[definition_term(word, is_type=is_type)] = likelihood
            names.setdefault(definition_term(word, is_type=not is_type), likelihood / 2)
        return names


def _shares(weights: dict[str, float], least: float = 0) -> dict[str, float]:
    total = max(sum(weights.values()), least)
    return {key: weight / total for key, weight in weights.items()}
