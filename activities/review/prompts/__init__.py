"""What the reviewing Codex is told."""

from importlib.resources import files
from string import Template


def prompt(name: str, **values: str) -> str:
    return Template(files(__name__).joinpath(f"{name}.md").read_text()).substitute(values).strip()
