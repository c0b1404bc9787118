"""Citations. Only lines that a run really read are linked as its sources."""

import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote, unquote

from models.frozen import Frozen
from models.text import markdown


class Source(Frozen):
    """Lines that a tool showed to the model."""

    repository_url: str
    commit: str
    path: str
    start: int
    end: int


_LONGEST_ADDRESS = 2000
_LINES = r"L?(?P<start>\d{1,9})(?:[-–]L?(?P<end>\d{1,9}))?"
_CITATION = re.compile(rf"(?:\./)?(?P<path>[^\n]+):{_LINES}")
_BLOB_URL = re.compile(rf"https?://\S+?/blob/[^/]+/(?P<path>[^#?]+)(?:\?[^#]*)?#{_LINES}")
_FENCE = re.compile(r"[ \t>]*(`{3,}+(?!.*`)|~{3,})")
_CANDIDATE = re.compile(
    r"""
    \[(?P<label>[^\[\]]{1,500})\]\((?P<target>[^()\s]{1,2000})\)
    | (?<!`)(?P<ticks>`{1,2})(?P<code>[^`]{1,500})(?P=ticks)
    | (?P<url>https?://[^\s<>()\[\]`]*[^\s<>()\[\]`.,;:!?])
    | (?<![\w./@+-])(?P<bare>[\w./@+-]{1,500}:L?\d+(?:[-–]L?\d+)?)
    """,
    re.VERBOSE,
)


def link_citations(answer: str, sources: Iterable[Source]) -> str:
    """Links each `path:line` that was read to its commit. Any other loses its link, if it had one."""
    read = _Read(sources)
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
        for source in sorted(sources, key=lambda source: source.start):
            self._by_path[source.path].append(source)

    def rewrite(self, candidate: re.Match[str]) -> str:
        label = (candidate["label"] or candidate["code"] or candidate["bare"] or "").strip("` ")
        target = candidate["target"] or candidate["url"]
        if target and label.split("//")[-1] == target.partition("//")[2].partition("/")[0]:
            return candidate[0]  # a host and its port
        if cited := _CITATION.fullmatch(label):
            url = self._url(cited["path"], cited)
        elif target and len(target) <= _LONGEST_ADDRESS and (cited := _BLOB_URL.fullmatch(target)):
            url = self._url(unquote(cited["path"]), cited)
            label = label or f"{unquote(cited['path'])}:{cited['start']}"
        else:
            return candidate[0]
        if url:
            return markdown.link(label, url)
        return markdown.code(label) if target else candidate[0]

    def _url(self, path: str, cited: re.Match[str]) -> str | None:
        start, end = int(cited["start"]), int(cited["end"] or cited["start"])
        anchor = f"L{start}" if start == end else f"L{start}-L{end}"
        urls = {
            f"{source.repository_url}/blob/{source.commit}/{quote(source.path)}#{anchor}"
            for source in self._covering(path, start, end)
        }
        return urls.pop() if len(urls) == 1 else None  # a link to the wrong file is worse than none

    def _covering(self, path: str, start: int, end: int) -> Iterable[Source]:
        """A source for each file of that name whose lines were all read, in one piece or several."""
        next_unread: dict[tuple[str, str, str], int] = {}
        for source in self._named(path):
            file = source.repository_url, source.commit, source.path
            if source.start <= next_unread.get(file, start) <= source.end:
                next_unread[file] = source.end + 1
                if start <= end <= source.end:
                    yield source

    def _named(self, path: str) -> list[Source]:
        """Models shorten `src/app.py` to `app.py`, and lengthen it to `owner/name/src/app.py`."""
        return self._by_path.get(path) or [
            source
            for full_path, sources in self._by_path.items()
            if full_path.endswith(f"/{path}") or path.endswith(f"/{full_path}")
            for source in sources
            if f"{source.repository_url}/{full_path}".endswith(f"/{path}")
        ]
