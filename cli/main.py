"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from cli import commands
from infra.discovery import modules_of
from models.failures import Problem


def build() -> typer.Typer:
    app = typer.Typer(
        help="Work on your GitHub repositories from Telegram.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in modules_of(commands):
        app.add_typer(module.app)
    return app


def main() -> None:
    try:
        build()(prog_name="repodesk")
    except Problem as problem:
        print(problem, file=sys.stderr)
        sys.exit(1)
