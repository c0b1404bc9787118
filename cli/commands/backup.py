"""`repodesk backup`, `verify-backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command(rich_help_panel="Data")
def backup(
    file: Annotated[Path, typer.Argument(help="The archive to write. It must not exist yet.")],
    with_key: Annotated[bool, typer.Option("--with-key", help="Put the secret key in it too.")] = False,
) -> None:
    """Write all data to one archive. RepoDesk can keep running."""
    from cli import backups
    from cli.terminal import run, say

    say(run(backups.back_up(file.expanduser(), with_key=with_key)))


@app.command("verify-backup", rich_help_panel="Data")
def verify_backup(
    file: Annotated[
        Path | None, typer.Argument(help="An archive. By default, the latest scheduled one.")
    ] = None,
) -> None:
    """Prove that a backup restores, in a temporary database."""
    from cli import backups
    from cli.terminal import run, say

    say(run(backups.verify(file.expanduser() if file else None)))


@app.command(rich_help_panel="Data")
def restore(
    file: Annotated[Path, typer.Argument(help="An archive from `repodesk backup`.")],
    without_secrets: Annotated[
        bool, typer.Option("--without-secrets", help="The key is lost: drop the secrets that it sealed.")
    ] = False,
) -> None:
    """Fill a new home or an empty database from a backup. It starts paused."""
    from cli import backups
    from cli.terminal import run, say

    say(run(backups.restore(file.expanduser(), without_secrets=without_secrets)))
