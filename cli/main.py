"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from cli import commands
from cli.help import BySubject
from infra.discovery import modules_of
from models.failures import Problem


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"repodesk {version('repodesk')}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the release.")] = False,
) -> None:
    """Work on your GitHub repositories from Telegram. Begin with `repodesk demo`."""


def build() -> typer.Typer:
    app = typer.Typer(
        cls=BySubject,
        rich_markup_mode=None,
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in modules_of(commands):
        app.add_typer(module.app, rich_help_panel=module.app.rich_help_panel)
    return app


def main() -> None:
    try:
        build()(prog_name="repodesk")
    except Problem as problem:
        print(problem, file=sys.stderr)
        sys.exit(1)
