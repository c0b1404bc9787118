"""`repodesk operator`: local accounts. A link goes to standard output alone, so that a script can take it."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from infra.db.database import Tx
    from models.operator_views import ClaimLink

app = typer.Typer(
    name="operator",
    help="Accounts for the panel and the admin API.",
    no_args_is_help=True,
    rich_help_panel="Administration",
)


@app.command()
def add(name: str) -> None:
    """Add an account, and print the link with which its operator sets a password."""
    from activities.access.audit import System
    from activities.operators.accounts import add_account
    from cli.operating import checked, transact
    from infra.settings import AddressSettings
    from models.operator_views import NAME_RULE, NewOperator

    new = checked(NewOperator, f"The name should be {NAME_RULE}.", name=name)
    base_url = AddressSettings.load().base_url
    _show(transact(lambda tx: add_account(tx, System.COMMAND_LINE, new, base_url)))


@app.command()
def recover(name: Annotated[str | None, typer.Argument(help="Default: the first operator.")] = None) -> None:
    """Print a link that sets a new password and ends the account's sessions."""
    from activities.access.audit import System
    from activities.operators.accounts import renew_link
    from cli.operating import lock_account, transact
    from infra.settings import AddressSettings

    base_url = AddressSettings.load().base_url

    async def work(tx: "Tx") -> "ClaimLink":
        return await renew_link(tx, System.COMMAND_LINE, await lock_account(tx, name), base_url)

    _show(transact(work))


@app.command("list")
def list_operators() -> None:
    """Show the accounts."""
    from sqlmodel import select

    from cli.operating import transact
    from models.operators import Operator

    for operator in transact(lambda tx: tx.all(select(Operator).order_by(Operator.name))):
        facts = {
            "manages the deployment": operator.manages_deployment,
            "not claimed": not operator.claimed,
            "disabled": operator.disabled,
        }
        print(f"{operator.name:24}  {', '.join(fact for fact, holds in facts.items() if holds)}".rstrip())


@app.command()
def disable(name: str) -> None:
    """Shut an account out, and revoke its sessions, tokens and links."""
    _set_disabled(name, True)


@app.command()
def enable(name: str) -> None:
    """Let a disabled account sign in again."""
    _set_disabled(name, False)


@app.command()
def give(name: str, workspace: Annotated[str, typer.Argument(help="Its slug.")]) -> None:
    """Make an operator an owner of a workspace, such as one whose owner has left."""
    from activities.access.audit import System
    from activities.workspaces.grants import hand_over
    from cli.operating import lock_account, transact

    async def work(tx: "Tx") -> None:
        await hand_over(tx, System.COMMAND_LINE, await lock_account(tx, name), workspace)

    transact(work)
    print("Given.")


def _set_disabled(name: str, disabled: bool) -> None:
    from activities.access.audit import System
    from activities.operators.accounts import set_disabled
    from cli.operating import lock_account, transact

    async def work(tx: "Tx") -> None:
        operator = await lock_account(tx, name)
        operator.advance(operator.version)
        await set_disabled(tx, System.COMMAND_LINE, operator, disabled)

    transact(work)
    print("Disabled." if disabled else "Enabled.")


def _show(link: "ClaimLink") -> None:
    from cli.terminal import note

    note(f"This link for {link.operator.name} works once, until {link.expires_at:%Y-%m-%d %H:%M} UTC:")
    print(link.url)
