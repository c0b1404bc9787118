"""Prints the demo's answer, with its citations leading to the files on this machine."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

from rich.console import Console
from rich.markdown import Markdown
from rich.style import Style
from rich.text import Text

from demo.github import Repository

_LINK = re.compile(r"\[((?:\\.|[^\[\]\\\n])*)\]\(<([^>\n]*)>\)")  # as RepoDesk writes one
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal would obey these
_WIDEST = 100


class Place(NamedTuple):
    path: Path
    line: int
    other_commit: str  # the commit that was read, if the file on disk is not the same


@dataclass(frozen=True)
class Checkout:
    root: Path
    served: Repository

    @classmethod
    def around(cls, folder: Path, served: Repository) -> Self:
        found = subprocess.run(["git", "-C", folder, "rev-parse", "--show-toplevel"], capture_output=True)
        return cls(Path(found.stdout.decode().removesuffix("\n") or folder), served)

    def place(self, url: str) -> Place | None:
        cited = re.fullmatch(rf"{re.escape(self.served.html_url)}/blob/(\w+)/([^#?]+)[^#]*#L(\d+).*", url)
        if not cited or (read := self.served.git.read(cited[1], name := unquote(cited[2]))) is None:
            return None
        path = self.root / name
        is_same = path.is_file() and path.read_bytes().splitlines() == read.splitlines()
        return Place(path, int(cited[3]), "" if is_same else cited[1][:7])


def print_answer(markdown: str, checkout: Checkout) -> None:
    """A terminal gets it formatted, and a pipe gets Markdown. Both then get a list of the cited places."""
    console, markdown = Console(highlight=False), _CONTROL.sub("", markdown)
    stand_in = checkout.served.github.html_root
    places = {url: place for _, url in _LINK.findall(markdown) if (place := checkout.place(url))}

    def without_dead_link(link: re.Match[str]) -> str:
        label = re.sub(r"\\(.)", r"\1", link[1])
        return f"`{label}`" if link[2] in places else link[1] if link[2].startswith(stand_in) else link[0]

    markdown = _LINK.sub(without_dead_link, markdown).strip()
    if console.is_terminal:
        console.print(Markdown(markdown, hyperlinks=False), width=min(console.width, _WIDEST))
    else:
        console.out(markdown)
    if places:
        console.print()
    for path, line, other_commit in dict.fromkeys(places.values()):
        remark = f"  (as of commit {other_commit}; your copy differs)" if other_commit else ""
        link = Text(_CONTROL.sub("", f"{path}:{line}"), Style(link=path.as_uri(), underline=True))
        console.print(Text.assemble(link, remark), soft_wrap=True)
