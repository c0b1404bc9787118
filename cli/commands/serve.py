"""The commands that run RepoDesk: all of it, or one part."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve() -> None:
    """Run the bot. Without DATABASE_URL and TEMPORAL_ADDRESS, it brings its own servers."""
    from cli import processes

    processes.serve()


@app.command(rich_help_panel="Deployment")
def api() -> None:
    """Run only the API and the intake of updates, on your own PostgreSQL and Temporal."""
    from cli import processes

    processes.api()


@app.command(rich_help_panel="Deployment")
def worker(
    queue: Annotated[list[str] | None, typer.Option(help="chat or coding. Default: both.")] = None,
) -> None:
    """Run only a worker, on your own PostgreSQL and Temporal."""
    from cli import processes

    processes.worker(queue or [])


@app.command(rich_help_panel="Deployment")
def migrate() -> None:
    """Prepare the database and Temporal for this release."""
    from cli import processes

    processes.migrate()
