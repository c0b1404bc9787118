"""Questions about code. The answer quotes and cites what a tool found, and explains only the sample's."""

from __future__ import annotations

import re

from demo.model.calls import Call
from demo.model.findings import best_hits, excerpts, failure_lines, fenced, passages, search_terms
from demo.model.scripted.request import HINT, Request
from demo.model.steps import Step, Use
from demo.sample.changes import EXPLANATIONS

_OVERVIEW = re.compile(
    r"\b(overview|summar\w+|tour|this organi[sz]ed)\b"
    r"|^\W*(what('s| is| does)|describe|explain|tell me about) "
    r"(in )?(this|the|it)( (repo\w*|project|code\w*))?( (do|about|for))?\W*$",
    re.I | re.M,
)
_QUESTION = r"^\W*(wh(ere|at|y|ich|o|en)|how|is|are|does|do|can|show|find|explain|search|look)\b|\?|\w_\w|`"
_USES = (
    r"\b(?:where (?:is|are) `?([\w.]+)`?(?:\(\))? (?:used|called)|(?:who|what) (?:uses|calls) `?([\w.]+\w))"
)
_PATH = re.compile(r"(?<![\w/:])((?:[\w.-]+/)*[\w-]+\.[a-z]{1,5})(?::(\d+))?(?![\w/(])")
_MANIFESTS = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile", "setup.py")
_QUOTING = "I am a scripted model, so I can only quote."


def answer(request: Request) -> Step | None:
    step = _answer(request)
    if not isinstance(step, str):
        return step
    errors = failure_lines(request.attached)
    remarks = [
        "I am a scripted model and cannot follow a correction, so this is the same answer."
        * request.is_correction,
        "I am a scripted model and cannot see pictures." * bool(request.call.images),
        f"The attached file says:\n{fenced(chr(10).join(errors))}" * bool(errors),
    ]
    return "\n\n".join(filter(None, [*remarks, step]))


def _answer(request: Request) -> Step | None:
    call, repo = request.call, request.repo
    if not request.words and (request.attached or call.images):
        return "Put a question in the caption, and I will look for it in the code."
    question = re.sub(re.escape(repo), "this", request.words, flags=re.I)
    if _OVERVIEW.search(question):
        return _overview(call, repo)
    if named := _PATH.search(question):
        if call.step == 0:
            return _read(repo, named[1], int(named[2] or 1), 25)
        if call.step == 1 and (read := excerpts(call)):
            return f"Here is {read[0].quote()}"
    elif not (request.find(_QUESTION) and search_terms(question)):
        return None
    if "find_code" not in call.tools or request.find(r"[\"“].{2,80}[\"”]"):
        return _search(request, search_terms(question))
    if uses := request.find(_USES):
        return _references(request, uses[1] or uses[2])
    return _find(request, question)


def _find(request: Request, question: str) -> Step:
    if not _has_called(request.call, "find_code"):
        return Use("find_code", repo=request.repo, query=question[:1000])
    if not (found := passages(request.result)):
        return request.error or f"I searched **{request.repo}** for that and found nothing. {_QUOTING} {HINT}"
    best, *others = found
    explained = (words for line, words in EXPLANATIONS.items() if best.number_of(line))
    lead = next(explained, f"{_QUOTING} The closest code is:")
    see_also = ", ".join(other.cite(min(other.lines), max(other.lines)) for other in others[:3])
    return "\n\n".join(filter(None, [lead, best.quote(), see_also and f"See also {see_also}."]))


def _references(request: Request, symbol: str) -> Step:
    if not _has_called(request.call, "find_references"):
        return Use("find_references", repo=request.repo, symbol=symbol)
    places = re.findall(r"^(\S[^:\n]*:\d+): .*?(?:  \[in (\S+)\])?$", request.result, re.M)
    lines = [f"- `{place}`" + f", in `{within}`" * bool(within) for place, within in places[:10]]
    return request.error or "\n".join(
        [f"`{symbol}` appears at:", *lines] if lines else [f"Nothing uses `{symbol}`."]
    )


def _search(request: Request, terms: list[str]) -> Step:
    """For an exact text."""
    call, repo = request.call, request.repo
    if not _has_called(call, "search_code"):
        return [Use("search_code", repo=repo, query=term) for term in terms]
    sought = ", ".join(f"“{term}”" for term in terms)
    hits = best_hits(call)
    if not hits:
        return f"I searched **{repo}** for {sought} and found nothing. {HINT}"
    if call.exchanges[-1].tool == "search_code":
        return [_read(repo, hit.path, hit.line, 14) for hit in hits[:2]]
    parts = [f"I searched **{repo}** for {sought}."]
    leads = ("The closest match is", "See also")
    parts += [f"{lead} {excerpt.quote()}" for lead, excerpt in zip(leads, excerpts(call), strict=False)]
    if others := [f"- `{hit.path}:{hit.line}`" for hit in hits[2:6]]:
        parts.append("\n".join(["It also appears in:", *others]))
    return "\n\n".join(parts)


def _overview(call: Call, repo: str) -> Step:
    if call.step == 0:
        return Use("list_files", repo=repo, path="")
    entries = [line for line in call.tool_results[0].splitlines() if re.fullmatch(r"[^\s.]\S*", line)]
    folders = [entry for entry in entries if entry.endswith("/")]
    files = [entry for entry in entries if entry not in folders]
    readmes = [name for name in files if name.lower().startswith("readme")]
    telling = [*sorted(readmes, key=len)[:1], *[name for name in _MANIFESTS if name in files][:1]] or files[
        :1
    ]
    if call.step == 1 and telling:
        return [_read(repo, name, 1, 80 if name in readmes else 10) for name in telling]
    parts = [f"## {repo}"]
    for excerpt in excerpts(call):
        if excerpt.path not in readmes:
            parts.append(f"**How it starts:** {excerpt.quote()}")
        elif paragraph := excerpt.first_paragraph():
            parts.append(f"> {paragraph[0]}\n\nThat is how it describes itself, in {paragraph[1]}.")
    layout = [_names("Folders", folders), _names("Files", files)]
    parts.insert(2, "\n".join(filter(None, layout)) or f"The listing says: {call.tool_results[0][:300]}")
    return "\n\n".join([*parts, "Ask where something is defined, and I will find it."])


def _has_called(call: Call, tool: str) -> bool:
    return any(exchange.tool == tool for exchange in call.exchanges)


def _read(repo: str, path: str, start: int, lines: int) -> Use:
    return Use("read_file", repo=repo, path=path, start_line=start, end_line=start + lines - 1)


def _names(label: str, names: list[str]) -> str:
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"- **{label}:** {', '.join(f'`{name}`' for name in names[:12])}{more}" if names else ""
