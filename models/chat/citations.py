"""Turns an answer's citations, issue numbers and commit hashes into links. What is ambiguous stays text."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Self
from urllib.parse import quote, unquote

from models.frozen import Frozen
from models.text import markdown


class Source(Frozen):
    """Lines that a tool showed to the model. Without a path: a repository, or one commit of it."""

    repository_url: str
    commit: str
    path: str
    start: int
    end: int
    ref: str = ""  # the branch, tag or pull request that was asked for
    removed: bool = False  # from the old side of a diff

    @classmethod
    def whole(cls, repository_url: str, commit: str = "") -> Self:
        return cls(repository_url=repository_url, commit=commit, path="", start=0, end=0)

    def is_at(self, ref: str) -> bool:
        if HASH.fullmatch(ref):
            return self.commit.startswith(ref)
        return self.ref in ("", ref) or self.commit == ref


HASH = re.compile(r"(?<![\w#-])[0-9a-f]{7,40}(?![\w-])")
_LONGEST_ADDRESS = 2000
_LINES = r"L?(?P<start>\d{1,9})(?:[-–]L?(?P<end>\d{1,9}))?"
_REF = r"[\w#](?:[\w./+-]{0,200}\w)?"
_CITATION = re.compile(rf"(?:\./)?(?P<path>[^\n]+):{_LINES}(?:@(?P<ref>{_REF}))?")
_BLOB_URL = re.compile(rf"https?://\S+?/blob/(?P<ref>[^/]+)/(?P<path>[^#?]+)(?:\?[^#]*)?#{_LINES}")
_ISSUE = re.compile(r"(?P<repository>[\w-]+/[\w.-]+)?#(?P<number>[1-9]\d{0,6})")
_COLOUR_DIGITS = (6, 8)
_FENCE = re.compile(r"[ \t>]*(`{3,}+(?!.*`)|~{3,})")
_CANDIDATE = re.compile(
    rf"""
    \[(?P<label>[^\[\]]{{1,500}})\]\((?P<target>[^()\s]{{1,2000}})\)
    | (?<!`)(?P<ticks>`{{1,2}})(?P<code>[^`]{{1,500}})(?P=ticks)
    | (?P<url>https?://[^\s<>()\[\]`]*[^\s<>()\[\]`.,;:!?])
    | (?<![\w./@+-])(?P<bare>
        [\w./@+-]{{1,500}}:L?\d+(?:[-–]L?\d+)?(?:@{_REF})?
        | (?:[\w-]{{1,39}}/[\w.-]{{1,100}}|(?<![&\\\#]))\#\d{{1,7}}(?!\w)
        | (?<!\#)[0-9a-f]{{7,40}}(?![\w/-]|\.\w)
    )
    """,
    re.VERBOSE,
)


def link_citations(answer: str, sources: Iterable[Source]) -> str:
    """Links each `path:line` that was read to its commit. Any other loses its link, if it had one."""
    return _rewritten(answer, _Read(sources))


def check_citations(answer: str, sources: Iterable[Source]) -> list[str | None]:
    """For each `path:line` in the answer, the full path that it links to, or None if it does not."""
    _rewritten(answer, read := _Read(sources))
    return read.checked


def _rewritten(answer: str, read: "_Read") -> str:
    fence = ""
    lines = []
    for line in answer.split("\n"):
        marker = _FENCE.match(line)
        if marker and marker[1].startswith(fence):
            fence = "" if fence else marker[1]
        lines.append(line if fence else _CANDIDATE.sub(read.rewrite, line))
    return "\n".join(lines)


class _Read:
    def __init__(self, sources: Iterable[Source]) -> None:
        self._by_path: defaultdict[str, list[Source]] = defaultdict(list)
        self._commits: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)  # by their first 7 digits
        self._repositories: set[str] = set()
        self.checked: list[str | None] = []
        for source in sorted(sources, key=lambda source: source.start):
            self._repositories.add(source.repository_url)
            self._commits[source.commit[:7]].add((source.repository_url, source.commit))
            if source.path:
                self._by_path[source.path].append(source)

    def rewrite(self, candidate: re.Match[str]) -> str:
        label = (candidate["label"] or candidate["code"] or candidate["bare"] or "").strip("` ")
        target = candidate["target"] or candidate["url"]
        if target and label.split("//")[-1] == target.partition("//")[2].partition("/")[0]:
            return candidate[0]  # a host and its port
        if cited := _CITATION.fullmatch(label):
            url = self._lines_url(cited["path"], cited)
        elif target and len(target) <= _LONGEST_ADDRESS and (cited := _BLOB_URL.fullmatch(target)):
            url = self._lines_url(unquote(cited["path"]), cited)
            label = label or f"{unquote(cited['path'])}:{cited['start']}"
        elif not target:
            url = self._issue_url(label) or self._commit_url(label)
        else:
            return candidate[0]
        if url:
            return markdown.link(label, url)
        return markdown.code(label) if target else candidate[0]

    def _issue_url(self, label: str) -> str | None:
        """The URL for an issue reference such as #12. GitHub redirects it if that is a pull request."""
        if not (issue := _ISSUE.fullmatch(label)):
            return None
        if issue["repository"]:
            urls = {f"{url.rsplit('/', 2)[0]}/{issue['repository']}" for url in self._repositories}
        else:
            urls = set() if len(issue["number"]) in _COLOUR_DIGITS else self._repositories
        return _only({f"{url}/issues/{issue['number']}" for url in urls})

    def _commit_url(self, label: str) -> str | None:
        if not HASH.fullmatch(label):
            return None
        known = self._commits.get(label[:7], ())
        found = {(url, max(commit, label, key=len)) for url, commit in known if _agree(commit, label)}
        url = _only({url for url, _ in found})
        return url and f"{url}/commit/{max((commit for _, commit in found), key=len)}"

    def _lines_url(self, path: str, cited: re.Match[str]) -> str | None:
        start, end = int(cited["start"]), int(cited["end"] or cited["start"])
        shown = [
            source
            for source in self._named(path)
            if source.start <= end
            and start <= source.end
            and (not cited["ref"] or source.is_at(cited["ref"]))
        ]
        if not all(source.removed for source in shown):  # a diff's numbers are its new side's, unless marked
            shown = [source for source in shown if not source.removed or cited["ref"]]
        file = _only({f"{each.repository_url}/blob/{each.commit}/{quote(each.path)}" for each in shown})
        unread = start
        for source in shown:
            if source.start <= unread:
                unread = max(unread, source.end + 1)
        if not file or not start <= end < unread:
            self.checked += [None] if re.search(r"\.[a-zA-Z]|/", path) else []  # 12:30 is no citation
            return None
        self.checked.append(shown[0].path)
        return f"{file}#L{start}" if start == end else f"{file}#L{start}-L{end}"

    def _named(self, path: str) -> list[Source]:
        """The sources that a cited path can mean: `app.py` and `owner/name/src/app.py` match `src/app.py`."""
        return self._by_path.get(path) or [
            source
            for full_path, sources in self._by_path.items()
            if full_path.endswith(f"/{path}") or path.endswith(f"/{full_path}")
            for source in sources
            if f"{source.repository_url}/{full_path}".endswith(f"/{path}")
        ]


def _only(urls: set[str]) -> str | None:
    """The URL if there is exactly one. A link to the wrong place is worse than none."""
    return next(iter(urls)) if len(urls) == 1 else None


def _agree(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)
