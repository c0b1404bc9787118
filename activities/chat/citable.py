"""What an answer may link to: the lines, commits and repositories that the thread's tool calls showed."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from activities.repositories.access import choose
from models.chat.citations import HASH, Source
from models.chat.runs import Run, ToolResult
from models.repositories import Repository

# A hash in a file is more often a checksum, or a commit of some other repository.
_SHOW_FILES = ("read_file", "search_code", "find_code", "find_definition", "find_references", "outline_file")

RunResults = tuple[Run, Sequence[ToolResult]]


def citable(runs: Sequence[RunResults], listed: list[Repository]) -> tuple[Source, ...]:
    """The sources that an answer may cite. `runs` come oldest first, and end with the one answering."""
    named: list[Source] = []
    for run, results in runs:
        named += _named(run, results, listed)
    if not named:
        named = [Source.whole(repository.info.html_url) for repository in listed if repository.info]
    return (*_lines(runs), *dict.fromkeys(named))


def _lines(runs: Sequence[RunResults]) -> list[Source]:
    """A later reading of a file on one branch replaces an earlier one. What other refs showed stays."""
    latest: dict[tuple[str, str, str], list[Source]] = {}
    for _, results in runs:
        read = defaultdict(list)
        for source in (source for result in results for source in result.sources):
            read[source.repository_url, source.path, source.ref].append(source)
        latest |= read
    return [source for sources in latest.values() for source in sources]


def _named(run: Run, results: Sequence[ToolResult], listed: list[Repository]) -> Iterator[Source]:
    """Each repository that a call was about, and the commits that its result names."""
    for result in results:
        for other in listed:  # a list of work from several repositories leaves a bare #12 ambiguous
            if other.info and f"{other.full_name}#" in result.text:
                yield Source.whole(other.info.html_url)
        with suppress(ValueError, LookupError, TypeError):  # the model's arguments can be anything
            arguments = run.calls[result.step].tool_calls[result.position].arguments
            repository = choose(listed, str(json.loads(arguments)["repo"]))
            if repository and repository.info and not result.text.startswith("Error:"):
                yield Source.whole(repository.info.html_url)
                for commit in HASH.findall("" if result.tool in _SHOW_FILES else result.text):
                    yield Source.whole(repository.info.html_url, commit)
