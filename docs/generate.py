"""Writes the two reference pages from the declarations in the code. A test fails when they are stale.

Run: uv run python -m docs.generate
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import typer
from pydantic.fields import FieldInfo

import activities
import cli.service  # noqa: F401 (it imports every class of settings)
from cli.main import build
from infra.discovery import declarations
from infra.environment import declared_settings

FOLDER = Path(__file__).parent
_NOTE = "<!-- Written by `uv run python -m docs.generate`. -->"
_TOPICS = {
    "Telegram": ("TELEGRAM_", "STREAM_", "WORKSPACE_"),
    "[Models](models.md)": ("OPENAI_", "ANTHROPIC_", "FALLBACK_", "RUN_", "MEMORY_"),
    "[GitHub](github.md)": ("GITHUB_", "INBOX_"),
    "[Tasks and reviews](sandbox.md)": ("CODING_",),
    "[OpenCode](opencode.md)": (
        "OPENCODE_",
        "PROJECT_",
        "AUTO_CREATE_",
        "HANDLE_",
        "PERMISSIONS_",
        "API_KEY",
    ),
    "[Alerts and backups](runbook.md)": ("ALERT_", "BACKUP_"),
    "[Storage and servers](setup.md)": ("",),
}
# Each heading of the commands page, with its features. The first takes any feature that is not named.
_SUBJECTS = {
    "[Asking](guide.md)": (),
    "[Repositories](../running/github.md)": ("repositories", "github"),
    "[Tasks](tasks.md) and [reviews](reviews.md)": ("coding", "review"),
    "[Recaps and automations](automations.md)": ("recaps", "automations"),
    "[Memory and instructions](memory.md)": ("history", "memory", "instructions"),
    "[Your workspace](../running/workspaces.md)": ("workspaces", "providers", "privacy"),
    "OpenCode": ("opencode",),
}


def settings_page() -> str:
    fields = declared_settings()
    lines = [
        f"# Settings\n\n{_NOTE}\n",
        "Settings come from the environment or, failing that, from `.env` in the current folder.",
        "All are optional: what they leave open is set up in [the panel](panel.md).",
        "Quotes, `export`, CRLF, a byte-order mark and spaces after commas are all fine.",
        "A malformed value stops start-up with its name and what was expected.",
        "A line of `.env` that is misspelt, is set again later or uses an unset `${NAME}` is pointed out.",
    ]
    for topic, prefixes in _TOPICS.items():
        names = sorted(name for name in fields if name.startswith(prefixes))
        rows = [_setting(name, fields.pop(name)) for name in names]
        lines += [f"\n## {topic}\n", "| Setting | Default | It should be |", "|---|---|---|", *rows]
    return "\n".join(lines) + "\n"


def commands_page() -> str:
    lines = [
        f"# Commands\n\n{_NOTE}\n",
        "## In Telegram\n",
        "`/help` lists those of the features that are on.",
        *_in_chat(),
        "\n## In a terminal\n",
        "Add `--help` to any of them for its options.\n",
        "| Command | What it does |\n|---|---|",
        *_subcommands("repodesk", typer.main.get_command(build())),
    ]
    return "\n".join(lines) + "\n"


def _in_chat() -> Iterator[str]:
    features = declarations(activities, "feature", "FEATURE")
    others = sorted(features.keys() - chain(*_SUBJECTS.values()))
    for subject, names in _SUBJECTS.items():
        yield f"\n### {subject}\n\n| Command | What it does |\n|---|---|"
        for command in chain(*(features[name].commands for name in names or others)):
            if command.summary:
                yield f"| `/{command.name}` | {_cell(command.summary)} |"


def _setting(name: str, field: FieldInfo) -> str:
    default = None if field.is_required() or field.default_factory else field.default
    if isinstance(default, tuple | list):
        default = ",".join(map(str, default))
    text = str(default).lower() if isinstance(default, bool) else str(default)
    shown = "" if default is None or default == "" else f"`{text}`"
    return f"| `{name}` | {shown} | {_cell(field.description or '')} |"


def _subcommands(path: str, command: Any) -> Iterator[str]:
    for name, child in sorted(getattr(command, "commands", {}).items()):
        if hasattr(child, "commands"):
            yield from _subcommands(f"{path} {name}", child)
        else:
            yield f"| `{path} {name}` | {_cell(child.get_short_help_str(limit=200))} |"


def _cell(text: str) -> str:
    return text.replace("|", r"\|")


PAGES = {FOLDER / "running" / "settings.md": settings_page, FOLDER / "using" / "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        file.write_text(page(), encoding="utf-8")
