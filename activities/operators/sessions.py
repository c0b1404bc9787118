"""Operator sign-in. Attempts are counted before they are checked, so parallel guesses gain nothing."""

import math
from dataclasses import dataclass
from datetime import timedelta

from activities.access.audit import audit
from activities.access.scopes import Caller
from activities.operators.credentials import issue, recognize
from activities.operators.tokens import revoke
from infra.db import operators
from infra.db.database import Database, Tx
from infra.logs import log
from infra.passwords import hash_password, verify_password
from models.failures import Invalid, NotFound, TooOften, Unauthenticated
from models.operators.secrets import csrf_token, digest_of
from models.operators.tables import CredentialKind, Operator, OperatorCredential
from models.operators.views import Claim, OperatorView, PasswordChange, SessionView, SignIn
from models.rows import now

SESSION_LASTS = timedelta(hours=8)
GUESS_WINDOW = timedelta(minutes=15)
_GUESSES_FOR_A_NAME = 10
_GUESSES_FROM_AN_ADDRESS = 50
_WRONG = "The name or the password is wrong."
_LINK_NOT_VALID = "This link was used or has expired. `repodesk operator recover` prints a new one."


@dataclass(frozen=True)
class Visitor:
    """What is known about a browser before it has signed in."""

    address: str
    agent: str


@dataclass(frozen=True)
class Session:
    view: SessionView
    secret: str  # for the cookie


async def sign_in(db: Database, visitor: Visitor, typed: SignIn) -> Session:
    async with db.transaction() as tx:
        await _count_guess(tx, typed.name, visitor)
        operator = await operators.named(tx, typed.name)
    checked = operator.password_hash if operator else None
    if not await verify_password(typed.password, checked) or operator is None:
        log.warning("sign_in_refused")
        raise Unauthenticated(_WRONG)
    async with db.transaction() as tx:
        operator = await tx.lock(Operator, operator.id)
        if operator is None or operator.disabled or operator.password_hash != checked:
            raise Unauthenticated(_WRONG)
        await _forgive(tx, operator.name, visitor)
        return await _start_session(tx, operator, visitor)


async def sign_out(caller: Caller) -> None:
    """Ends the session or token that made this call."""
    await revoke(caller.tx, caller.operator, caller.proof)


async def access_claim(tx: Tx, token: str) -> tuple[Operator, OperatorCredential]:
    found = await recognize(tx, CredentialKind.CLAIM, token)
    if found is None:
        raise NotFound(_LINK_NOT_VALID)
    return found


async def claim_account(db: Database, visitor: Visitor, claim: Claim) -> Session:
    """Sets the password, and ends the account's sessions and its other links."""
    async with db.transaction() as tx:
        account, _ = await access_claim(tx, claim.token)
    password_hash = await hash_password(claim.password)
    async with db.transaction() as tx:
        await tx.lock(Operator, account.id)
        operator, _ = await access_claim(tx, claim.token)  # another tab may have been quicker
        if claim.name and (namesake := await operators.named(tx, claim.name)) and namesake.id != operator.id:
            raise Invalid("name", "Another operator has that name.")
        action = "operator.recovered" if operator.claimed else "operator.claimed"
        operator.name, operator.password_hash = claim.name or operator.name, password_hash
        operator.advance(operator.version)
        await operators.end_credentials(tx, operator.id, CredentialKind.CLAIM, CredentialKind.SESSION)
        await operators.forget_attempts(tx, _of_name(operator.name))
        audit(tx, operator, action, operator)
        return await _start_session(tx, operator, visitor)


async def change_password(caller: Caller, visitor: Visitor, change: PasswordChange) -> OperatorView:
    """Ends every other session of the account."""
    tx, operator = caller.tx, caller.operator
    if not operator.claimed:
        raise Invalid(
            "current", "This account has no password yet. `repodesk operator recover` prints its link."
        )
    await _count_guess(tx, operator.name, visitor)
    await tx.commit()
    if not await verify_password(change.current, operator.password_hash):
        raise Invalid("current", "That is not the current password.")
    password_hash = await hash_password(change.password)
    await tx.lock(Operator, operator.id)
    operator.advance(change.version)
    operator.password_hash = password_hash
    await operators.end_credentials(
        tx, operator.id, CredentialKind.CLAIM, CredentialKind.SESSION, keep=caller.proof.id
    )
    await _forgive(tx, operator.name, visitor)
    caller.audit("operator.password_changed", operator)
    return OperatorView.of(operator)


async def _start_session(tx: Tx, operator: Operator, visitor: Visitor) -> Session:
    issued = await issue(tx, operator, CredentialKind.SESSION, SESSION_LASTS, visitor.agent[:200])
    audit(tx, operator, "session.started", issued.row)
    view = SessionView(
        operator=OperatorView.of(operator),
        csrf_token=csrf_token(issued.secret),
        expires_at=issued.row.expires_at,
    )
    return Session(view, issued.secret)


async def _count_guess(tx: Tx, name: str, visitor: Visitor) -> None:
    for digest, limit in (
        (_of_address(visitor), _GUESSES_FROM_AN_ADDRESS),
        (_of_name(name), _GUESSES_FOR_A_NAME),
    ):
        count, until = await operators.count_attempt(tx, digest, GUESS_WINDOW)
        if count > limit:
            seconds = max(math.ceil((until - now()).total_seconds()), 1)
            raise TooOften(f"Too many wrong passwords. Try again in {math.ceil(seconds / 60)} min.", seconds)


async def _forgive(tx: Tx, name: str, visitor: Visitor) -> None:
    await operators.uncount_attempt(tx, _of_address(visitor))
    await operators.forget_attempts(tx, _of_name(name))


def _of_name(name: str) -> bytes:
    return digest_of(f"name:{name.strip().lower()}")


def _of_address(visitor: Visitor) -> bytes:
    return digest_of(f"address:{visitor.address}")
