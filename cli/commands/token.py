"""`repodesk token`: bearer tokens for scripts."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from infra.db.database import Tx

app = typer.Typer(
    name="token", help="Tokens for the admin API.", no_args_is_help=True, rich_help_panel="Administration"
)

Whose = Annotated[str | None, typer.Option(help="An operator's name. Default: the first operator.")]


@app.command()
def create(
    label: Annotated[str, typer.Option(help="What it is for.")] = "command line",
    operator: Whose = None,
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="Default: until it is revoked.")] = None,
) -> None:
    """Print a new token, and nothing else."""
    from activities.access.audit import System
    from activities.operators.tokens import issue_token
    from cli.operating import checked, lock_account, transact
    from models.failures import Problem
    from models.operator_views import NewToken

    new = checked(NewToken, "--label should be one line of up to 80 characters.", label=label, days=days)

    async def work(tx: "Tx") -> str:
        account = await lock_account(tx, operator)
        if account.disabled:
            raise Problem("That account is disabled. `repodesk operator enable` ends that.")
        return (await issue_token(tx, System.COMMAND_LINE, account, new)).token

    print(transact(work))


@app.command("list")
def list_tokens(operator: Whose = None) -> None:
    """Show each token's id, last use and label."""
    from cli.operating import lock_account, transact
    from infra.db import operators
    from models.operators import Pass, PassKind

    async def work(tx: "Tx") -> list[Pass]:
        return await tx.all(operators.passes_of((await lock_account(tx, operator)).id, PassKind.TOKEN))

    for row in sorted(transact(work), key=lambda row: row.id):
        print(
            row.id, f"used {row.used_at:%Y-%m-%d}" if row.used_at else "never used     ", row.label, sep="  "
        )


@app.command()
def revoke(token: Annotated[str, typer.Argument(help="Its id, or the token itself.")]) -> None:
    """Make a token stop working at once."""
    from uuid import UUID

    from activities.access.audit import System
    from activities.operators import passes, tokens
    from cli.operating import transact
    from models.failures import Problem
    from models.operators import Pass, PassKind

    async def work(tx: "Tx") -> None:
        try:
            row = await tx.get(Pass, UUID(token.strip()))
        except ValueError:
            found = await passes.recognize(tx, PassKind.TOKEN, token)
            row = found[1] if found else None
        if row is None:
            raise Problem("There is no such token. `repodesk token list` shows them.")
        await tokens.revoke(tx, System.COMMAND_LINE, row)

    transact(work)
    print("Revoked.")
