"""How the scripted model reads a question and its tools' output."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import log
from pathlib import PurePosixPath
from typing import NamedTuple

from demo.model.calls import Call

_COMMON = frozenset(
    re.findall(
        r"\w+",
        """about after all also and any are been before but call called calls can class code codebase could
        define defined describe did does doing done each explain file files find for from function get gets
        give handle handled handles happen happens has have here how implement implemented into its kept like
        live lives located look make makes many mean method more much not our out please project repo
        repository set should show some tell than that the their them then there these they this those use
        used uses using want was way were what when where which who why will with work works would
        you your""",
    )
)
_DEFINES = (
    r"\b(def|class|func|fn|function|type|struct|enum|trait|interface|const|let|var|module)\b[^=]{0,40}?"
)
_ASIDE = re.compile(
    r"(^|/)(tests?|spec|examples?|vendor|bench\w*)/|[._]test\.|test_|change(log|s)|\.lock$", re.I
)
_NUMBERED = re.compile(r"^ *(\d+)\| ?(.*)$", re.M)
_FAILURE = re.compile(r"\b(FAIL|FAILED|ERROR|\w*Error|\w*Exception|error|panicked)\b:?\s+[^\s(]")
_PROSE = (".md", ".rst", ".txt", ".adoc")


class Hit(NamedTuple):
    path: str
    line: int
    text: str
    term: str


@dataclass(frozen=True)
class Excerpt:
    path: str
    lines: dict[int, str]

    def cite(self, start: int, end: int) -> str:
        return f"`{self.path}:{start}-{end}`" if end > start else f"`{self.path}:{start}`"

    def quote(self) -> str:
        """The citation and the code, up to where the first line's block ends."""
        numbers = self._block()
        margin = min(_indent(self.lines[n]) for n in numbers if self.lines[n].strip())
        code = "\n".join(self.lines[n][margin:][:160] for n in numbers)
        language = PurePosixPath(self.path).suffix.lstrip(".")
        return f"{self.cite(numbers[0], numbers[-1])}\n{fenced(code, language)}"

    def number_of(self, line: str) -> int | None:
        return next((number for number, text in self.lines.items() if text.strip() == line.strip()), None)

    def first_paragraph(self) -> tuple[str, str] | None:
        """The first run of prose, past any title, badges and markup, with its citation."""
        run: list[int] = []
        for number, text in [*self.lines.items(), (0, "")]:
            if re.match(r"(> )?[*_]{0,2}\[?\w", text):
                run.append(number)
                continue
            words = " ".join(self.lines[n].removeprefix("> ") for n in run)
            if len(words.split()) >= 5:
                return re.sub(r"\[([^\]]*)\](\([^)]*\)|\[[^\]]*\])", r"\1", words), self.cite(run[0], run[-1])
            run = []
        return None

    def _block(self) -> list[int]:
        filled = [number for number, text in self.lines.items() if text.strip()]
        depth, last = _indent(self.lines[filled[0]]), filled[-1]
        for before, number in pairwise(filled):
            if number > before + 1 and _indent(self.lines[number]) <= depth and before >= filled[0] + 1:
                last = before
                break
        return [number for number in self.lines if filled[0] <= number <= last]


def search_terms(question: str) -> list[str]:
    """Up to three: quoted text and identifiers as they are, then the stems of the longest words."""
    exact = re.findall(r"[`\"“]([^`\"”\n]{2,80})[`\"”]", question)
    words = [word for word in re.findall(r"\w{3,60}", question) if word.lower() not in _COMMON]
    exact += [word for word in words if "_" in word or word[1:] != word[1:].lower()]
    stems = [_stem(word.lower()) for word in sorted(words, key=len, reverse=True)]
    return list(dict.fromkeys(exact or stems))[:3]


def best_hits(call: Call) -> list[Hit]:
    """The best line of each file that a search found, best file first."""
    hits = [
        Hit(found[1], int(found[2]), found[3], json.loads(exchange.arguments)["query"])
        for exchange in call.exchanges
        if exchange.tool == "search_code"
        for found in re.finditer(r"^([^\s:][^:\n]*):(\d+): ?(.*)$", exchange.result, re.M)
    ]
    weight = {term: 1 / log(2 + count) for term, count in Counter(hit.term for hit in hits).items()}
    by_file = defaultdict(list)
    for hit in hits:
        by_file[hit.path].append(hit)

    def line_score(hit: Hit) -> float:
        on_line = sum(w for term, w in weight.items() if term.lower() in hit.text.lower())
        defines = re.search(_DEFINES + re.escape(hit.term), hit.text, re.I)
        is_named = re.search(rf"\b{re.escape(hit.term)}\b", hit.text)
        return on_line * (3 if defines else 0.3 if "import " in hit.text else 1) * (1.3 if is_named else 1)

    def file_score(path: str) -> float:
        found = by_file[path]
        score = max(map(line_score, found)) + sum(weight[term] for term in {hit.term for hit in found})
        score += sum(w for term, w in weight.items() if term.lower() in path.lower())
        return score * (0.3 if _ASIDE.search(path) else 0.6 if path.endswith(_PROSE) else 1)

    return [max(by_file[path], key=line_score) for path in sorted(by_file, key=file_score, reverse=True)]


def excerpts(call: Call) -> list[Excerpt]:
    read = [exchange for exchange in call.exchanges if exchange.tool == "read_file"]
    found = [_excerpt(json.loads(exchange.arguments)["path"], exchange.result) for exchange in read]
    return [excerpt for excerpt in found if excerpt]


def passages(result: str) -> list[Excerpt]:
    """Those that `find_code` returned, best first."""
    blocks = re.findall(r"^(.+):\d+-\d+.*\n((?:\d+\|.*\n?)+)", result, re.M)
    return [excerpt for path, lines in blocks if (excerpt := _excerpt(path, lines))]


def failure_lines(log: str) -> list[str]:
    """The first few lines that name an error, or else the last lines."""
    lines = [line.strip()[:160] for line in log.splitlines() if line.strip()]
    return [line for line in lines if _FAILURE.search(line)][:4] or lines[-3:]


def after_proposal(call: Call, subject: str) -> str | None:
    """What to say once a `propose_` tool has answered. None before that."""
    if not call.step:
        return None
    if (result := call.tool_results[-1]).startswith("Error: "):
        return f"I could not propose {subject}. {result.removeprefix('Error: ')}"
    return "The task has started." if "has started," in result else f"I drafted {subject} for you to approve."


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def _excerpt(path: str, numbered: str) -> Excerpt | None:
    lines = {int(number): text for number, text in _NUMBERED.findall(numbered)}
    return Excerpt(path, lines) if any(text.strip() for text in lines.values()) else None


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{4})(ations?|ated|ing|ies|ied|ed|es|(?<!s)s)$", "", word)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
