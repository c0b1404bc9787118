"""`repodesk pause` and `resume`. They work whether or not RepoDesk is running."""

import typer

app = typer.Typer()


@app.command(rich_help_panel="Administration")
def pause() -> None:
    """Stop model calls and writes to GitHub in every workspace, until `resume`."""
    _set_paused(True)
    print("Paused.")


@app.command(rich_help_panel="Administration")
def resume() -> None:
    """End the pause. A workspace that has its own stays paused."""
    _set_paused(False)
    print("Resumed.")


def _set_paused(paused: bool) -> None:
    from activities.access.audit import SystemActor
    from activities.operators.deployment import set_paused
    from cli.admin import transact

    transact(lambda tx: set_paused(tx, SystemActor.COMMAND_LINE, paused))
