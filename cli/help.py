"""The commands in `--help`, by subject and in plain text: importing rich would double the time it takes."""

from typing import Any

from typer.core import TyperGroup


class BySubject(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        subjects: dict[str, list[tuple[str, str]]] = {"Commands": []}
        for name, command in self.commands.items():
            subject = getattr(command, "rich_help_panel", None) or "Commands"
            subjects.setdefault(subject, []).append((name, command.get_short_help_str(limit=200)))
        for subject, rows in subjects.items():
            with formatter.section(subject):
                formatter.write_dl(rows)
