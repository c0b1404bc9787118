"""Bearer tokens for scripts. Whoever can run this already holds the database, so it asks for no password."""

from typing import Annotated

import typer

app = typer.Typer(name="token", help="Tokens for the admin API.", no_args_is_help=True)


@app.command()
def create(name: Annotated[str, typer.Option(help="What it is for.")] = "command line") -> None:
    """Print a new token, and nothing else."""
    from activities.access.audit import System, audit
    from activities.operators.first import first_operator
    from activities.operators.passes import issue
    from cli.storage import borrow_database
    from cli.terminal import run, say
    from infra.settings import StorageSettings
    from models.operators import PassKind

    async def make() -> str:
        async with borrow_database(StorageSettings.load()) as db, db.transaction() as tx:
            issued = await issue(tx, await first_operator(tx), PassKind.TOKEN, None, name)
            audit(tx, System.COMMAND_LINE, "token.created", issued.row, label=name)
            return issued.secret

    say(run(make()))
