"""`repodesk service`."""

import typer

app = typer.Typer(
    name="service",
    help="Run RepoDesk as a systemd user service.",
    no_args_is_help=True,
    rich_help_panel="Deployment",
)


@app.command()
def install() -> None:
    """Write a user unit that runs `repodesk serve` in this folder, with its .env."""
    from cli import systemd

    print(systemd.install())


@app.command()
def uninstall() -> None:
    """Remove the unit. All data stays."""
    from cli import systemd

    print(systemd.uninstall())
