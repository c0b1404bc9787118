"""Makes the lines of a diff citable, each at the commit of its own side."""

from collections.abc import Iterable

from infra.source.page import Page
from infra.source.patch_lines import PatchLine
from models.chat.citations import Source
from models.source import Reading


def diff_sources(
    shown: Iterable[PatchLine],
    *,
    repository_url: str,
    head: str,
    base: str | None,
    path: str,
    old_path: str | None = None,
    ref: str = "",
) -> tuple[Source, ...]:
    """The citable sources for the lines of a diff that were shown.

    `base` is the merge base, and `ref` what a person calls the head, such as `#12`.
    """
    page = Page(characters=2**62)
    for line in shown:
        if line.new:
            page.quote(path, line.new, "")
        elif line.old:
            page.quote(old_path or path, line.old, "", removed=True)
    return sources_of(page.reading().model_copy(update={"base": base}), repository_url, head, ref or head)


def sources_of(reading: Reading, repository_url: str, commit: str, ref: str) -> tuple[Source, ...]:
    shown = [Source(repository_url=repository_url, commit=commit, ref=ref, **dict(s)) for s in reading.spans]
    if base := reading.base:
        shown += [
            Source(repository_url=repository_url, commit=base, ref=base, removed=True, **dict(span))
            for span in reading.removed
        ]
    return tuple(shown)
