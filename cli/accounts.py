"""What `repodesk operator` does. A link goes to standard output alone, so that a script can take it."""

from sqlmodel import select

from activities.access.audit import System
from activities.operators import accounts
from activities.workspaces.grants import hand_over
from cli.operating import checked, lock_account, transact
from cli.terminal import note, say
from infra.db.database import Tx
from infra.settings import AddressSettings
from models.operator_views import NAME_RULE, ClaimLink, NewOperator
from models.operators import Operator


def add(name: str) -> None:
    new = checked(NewOperator, f"The name should be {NAME_RULE}.", name=name)
    base_url = AddressSettings.load().base_url
    _show(transact(lambda tx: accounts.add_account(tx, System.COMMAND_LINE, new, base_url), may_install=True))


def recover(name: str | None) -> None:
    base_url = AddressSettings.load().base_url

    async def work(tx: Tx) -> ClaimLink:
        return await accounts.renew_link(tx, System.COMMAND_LINE, await lock_account(tx, name), base_url)

    _show(transact(work, may_install=True))


def show_all() -> None:
    for operator in transact(lambda tx: tx.all(select(Operator).order_by(Operator.name))):
        facts = {
            "manages the deployment": operator.manages_deployment,
            "not claimed": not operator.claimed,
            "disabled": operator.disabled,
        }
        say(f"{operator.name:24}  {', '.join(fact for fact, holds in facts.items() if holds)}".rstrip())


def set_disabled(name: str, disabled: bool) -> None:
    async def work(tx: Tx) -> None:
        operator = await lock_account(tx, name)
        operator.advance(operator.version)
        await accounts.set_disabled(tx, System.COMMAND_LINE, operator, disabled)

    transact(work)
    say("Disabled." if disabled else "Enabled.")


def give(name: str, workspace: str) -> None:
    async def work(tx: Tx) -> None:
        await hand_over(tx, System.COMMAND_LINE, await lock_account(tx, name), workspace)

    transact(work)
    say("Given.")


def _show(link: ClaimLink) -> None:
    note(f"This link for {link.operator.name} works once, until {link.expires_at:%Y-%m-%d %H:%M} UTC:")
    say(link.url)
