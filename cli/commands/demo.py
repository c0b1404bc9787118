"""`repodesk demo`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo(
    repo: Annotated[
        Path | None, typer.Option(help="A local git repository to connect. Default: a sample project.")
    ] = None,
    ask: Annotated[str | None, typer.Option(help="Ask one question, print the answer and exit.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the chat page in the browser.")] = True,
) -> None:
    """Try RepoDesk with no account: the real stack, with local stand-ins for Telegram and GitHub."""
    from cli import demo_ask, demo_chat

    if ask is None:
        demo_chat.chat(repo, open_browser=browser)
    elif not demo_ask.ask(repo, ask):
        raise typer.Exit(1)
