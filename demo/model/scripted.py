"""The demo's model. It understands nothing: it calls the tools by rule, and quotes only what they return."""

import re

from demo.model import coder
from demo.model.calls import Call
from demo.model.findings import best_hits, excerpts, search_terms
from demo.model.steps import Step, Use

_WANTS_ISSUE = re.compile(
    r"\b(?:open|file|create|raise|propose|draft)\s+(?:an?\s+|the\s+)?(?:new\s+)?(?:github\s+)?(?:issue|bug)\b"
    r"(?:\s+(?:in|on|for)\s+\S+/[^\s:]+)?[\s:,-]*(?:(?:about|for|that|titled|called|saying|to)\b)?[\s:]*(.*)",
    re.I | re.S,
)
_WANTS_OVERVIEW = re.compile(
    r"\b(overview|summar\w+|tour)\b|^\W*(what('s| is| does)|describe|explain|tell me about) "
    r"(in )?(this|the|it)( (repo\w*|project|code\w*))?( (do|about|for))?\W*$",
    re.I | re.M,
)
_GREETING = re.compile(r"\W*(hi|hello|hey|thanks|thank you)( there)?\W*", re.I)
_PATH = re.compile(r"(?<![\w/:])((?:[\w.-]+/)*[\w-]+\.[a-z]{1,5})(?::(\d+))?(?![\w/(])")
_REPLIED_TO = re.compile(r"^In reply to your earlier message:\n(`{3,})\n.*?\n\1$", re.M | re.S)
_MANIFESTS = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile", "setup.py")
_HINT = "Try “What is this repository?”, “Where is NAME defined?” or “Open an issue about …”."


def scripted_model(call: Call) -> Step:
    if "ask_person" in call.tools:
        return coder.as_codex(call)
    repos = re.findall(r"^- ([\w.-]+/[\w.-]*\w)", call.system, re.M)
    if not repos or "search_code" not in call.tools:
        return "I am a scripted model, and I can only answer by searching a connected repository."
    asked = _REPLIED_TO.sub("", call.question).strip()
    repo = next((repo for repo in repos if repo.lower() in asked.lower()), repos[0])
    if (wanted := _WANTS_ISSUE.search(asked)) and "propose_issue" in call.tools:
        return _propose_issue(call, repo, wanted[1])
    if coder.WANTS_CHANGE.match(asked) and "propose_task" in call.tools:
        return coder.propose_task(call, repo)
    if _GREETING.fullmatch(asked):
        return f"Hello! I answer from the code of **{repo}**. {_HINT}"
    question = re.sub(re.escape(repo), "this", asked, flags=re.I)
    terms = search_terms(question)
    if _WANTS_OVERVIEW.search(question) or not terms:
        return _overview(call, repo)
    if named := _PATH.search(question):
        return _show_file(call, repo, named[1], int(named[2] or 1), terms)
    return _look_up(call, repo, terms, call.step)


def _propose_issue(call: Call, repo: str, subject: str) -> Step:
    if call.step:
        return f"I drafted the issue for **{repo}**. The tool reported:\n\n> {call.tool_results[-1][:300]}"
    subject = subject.strip() or "Follow up on a question from the chat"
    title = subject.splitlines()[0].strip("\"'“”. ")[:120]
    body = f"Requested in the team's chat:\n\n> {' '.join(subject.split())}"
    return Use("propose_issue", repo=repo, title=title[:1].upper() + title[1:], body=body)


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


def _show_file(call: Call, repo: str, path: str, line: int, terms: list[str]) -> Step:
    if call.step == 0:
        return _read(repo, path, line, 25)
    if call.step == 1 and (read := excerpts(call)):
        return f"Here is {read[0].quote()}"
    return _look_up(call, repo, terms, call.step - 1)


def _look_up(call: Call, repo: str, terms: list[str], step: int) -> Step:
    if step == 0:
        return [Use("search_code", repo=repo, query=term) for term in terms]
    sought = ", ".join(f"“{term}”" for term in terms)
    hits = best_hits(call)
    if not hits:
        return f"I searched **{repo}** for {sought} and found nothing. {_HINT}"
    if step == 1:
        return [_read(repo, hit.path, hit.line, 14) for hit in hits[:2]]
    parts = [f"I searched **{repo}** for {sought}."]
    leads = ("The closest match is", "See also")
    parts += [f"{lead} {excerpt.quote()}" for lead, excerpt in zip(leads, excerpts(call), strict=False)]
    if others := [f"- `{hit.path}:{hit.line}`" for hit in hits[2:6]]:
        parts.append("\n".join(["It also appears in:", *others]))
    return "\n\n".join(parts)


def _read(repo: str, path: str, start: int, lines: int) -> Use:
    return Use("read_file", repo=repo, path=path, start_line=start, end_line=start + lines - 1)


def _names(label: str, names: list[str]) -> str:
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"- **{label}:** {', '.join(f'`{name}`' for name in names[:12])}{more}" if names else ""
