"""`repodesk demo`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo(
    repo: Annotated[
        Path | None, typer.Option(help="A local git repository to connect. Default: RepoDesk's own source.")
    ] = None,
    ask: Annotated[str | None, typer.Option(help="Ask one question, print the answer and exit.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the chat page in the browser.")] = True,
) -> None:
    """Try RepoDesk with no account: the real stack, with local stand-ins for Telegram and GitHub."""
    from cli import demo_stack

    if ask is None:
        demo_stack.chat(repo, open_browser=browser)
    elif not demo_stack.ask(repo, ask):
        raise typer.Exit(1)
