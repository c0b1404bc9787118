"""What `repodesk token` does. A new token goes to standard output alone, so that a script can take it."""

from uuid import UUID

from activities.access.audit import SystemActor
from activities.operators import credentials, tokens
from cli.admin import checked, lock_account, transact
from cli.terminal import say
from infra.db import operators
from infra.db.database import Tx
from models.failures import Problem
from models.operators.tables import CredentialKind, OperatorCredential
from models.operators.views import NewToken


def create(operator: str | None, label: str, days: int | None) -> None:
    new = checked(NewToken, "--label should be one line of up to 80 characters.", label=label, days=days)

    async def work(tx: Tx) -> str:
        account = await lock_account(tx, operator)
        if account.disabled:
            raise Problem("That account is disabled. `repodesk operator enable` ends that.")
        return (await tokens.issue_token(tx, SystemActor.COMMAND_LINE, account, new)).token

    say(transact(work, may_install=True))


def show_all(operator: str | None) -> None:
    async def work(tx: Tx) -> list[OperatorCredential]:
        return await tx.all(
            operators.credentials_of((await lock_account(tx, operator)).id, CredentialKind.TOKEN)
        )

    for row in sorted(transact(work), key=lambda row: row.id):
        used = f"used {row.used_at:%Y-%m-%d}" if row.used_at else "never used"
        say(f"{row.id}  {used:15}  {row.label}")


def revoke(id_or_token: str) -> None:
    async def work(tx: Tx) -> None:
        if (row := await _find(tx, id_or_token)) is None:
            raise Problem("There is no such token. `repodesk token list` shows them.")
        await tokens.revoke(tx, SystemActor.COMMAND_LINE, row)

    transact(work)
    say("Revoked.")


async def _find(tx: Tx, id_or_token: str) -> OperatorCredential | None:
    try:
        return await tx.get(OperatorCredential, UUID(id_or_token.strip()))
    except ValueError:
        found = await credentials.recognize(tx, CredentialKind.TOKEN, id_or_token)
        return found[1] if found else None
