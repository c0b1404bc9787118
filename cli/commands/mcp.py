"""The command that an editor or an agent starts to use RepoDesk's source tools."""

import os
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command(rich_help_panel="For developers")
def mcp(
    user: Annotated[
        int | None,
        typer.Option(
            min=1, max=2**53, help="Whose access applies: a Telegram user id. Default: the owner's."
        ),
    ] = None,
    workspace: Annotated[
        str | None, typer.Option(help="Its slug. Default: the person's current one.")
    ] = None,
    directory: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="The folder that holds RepoDesk's .env.")
    ] = None,
) -> None:
    """Serve the source tools over MCP on standard input and output, beside a running RepoDesk."""
    if directory:
        os.chdir(directory)
    from cli import mcp_stdio

    mcp_stdio.serve(user, workspace)
