"""What Codex is told."""

from collections.abc import Sequence
from importlib.resources import files
from string import Template

from models.coding.tables import TaskEntry, Voice

_SPEAKERS = {Voice.REPODESK: "RepoDesk reports", Voice.CODEX: "You said"}


def prompt(name: str, **values: str) -> str:
    return Template(files(__name__).joinpath(f"{name}.md").read_text()).substitute(values).strip()


def journal(entries: Sequence[TaskEntry]) -> str:
    return "\n\n".join(f"{_SPEAKERS.get(e.voice) or e.author + ' writes'}:\n{e.text}" for e in entries)
