"""What `repodesk operator` does. A link goes to standard output alone, so that a script can take it."""

from sqlmodel import select

from activities.access.audit import SystemActor
from activities.operators import accounts
from activities.workspaces.grants import hand_over
from cli.admin import checked, lock_account, transact
from cli.terminal import note, say
from infra.db.database import Tx
from infra.settings import AddressSettings
from models.operators.tables import Operator
from models.operators.views import NAME_RULE, ClaimLink, NewOperator


def add(name: str) -> None:
    new = checked(NewOperator, f"The name should be {NAME_RULE}.", name=name)
    base_url = AddressSettings.load().base_url
    _show(
        transact(
            lambda tx: accounts.add_account(tx, SystemActor.COMMAND_LINE, new, base_url), may_install=True
        )
    )


def recover(name: str | None) -> None:
    base_url = AddressSettings.load().base_url

    async def work(tx: Tx) -> ClaimLink:
        return await accounts.renew_link(tx, SystemActor.COMMAND_LINE, await lock_account(tx, name), base_url)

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
        await accounts.set_disabled(tx, SystemActor.COMMAND_LINE, operator, disabled)

    transact(work)
    say("Disabled." if disabled else "Enabled.")


def give(name: str, workspace: str) -> None:
    async def work(tx: Tx) -> None:
        await hand_over(tx, SystemActor.COMMAND_LINE, await lock_account(tx, name), workspace)

    transact(work)
    say("Given.")


def _show(link: ClaimLink) -> None:
    note(f"This link for {link.operator.name} works once, until {link.expires_at:%Y-%m-%d %H:%M} UTC:")
    say(link.url)
