"""Queries about the App, workspaces' tokens and people's GitHub identities."""

from uuid import UUID

from sqlalchemy import delete, or_
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from infra.db.database import Tx
from models.access import Role
from models.github.accounts import AppSetup, GitHubApp, GitHubIdentity, GitHubSignIn, GitHubToken
from models.workspaces.tables import Member


async def app(tx: Tx) -> GitHubApp | None:
    return await tx.first(select(GitHubApp))


async def replace_setup(tx: Tx, setup: AppSetup) -> None:
    await tx.exec(delete(AppSetup))
    await tx.insert(setup)


async def lock_setup(tx: Tx, digest: bytes) -> AppSetup | None:
    return await tx.first(select(AppSetup).where(AppSetup.digest == digest).with_for_update())


async def token_of(tx: Tx, workspace_id: UUID) -> GitHubToken | None:
    return await tx.first(select(GitHubToken).where(GitHubToken.workspace_id == workspace_id))


async def identity_of(tx: Tx, user_id: int) -> GitHubIdentity | None:
    return await tx.first(select(GitHubIdentity).where(GitHubIdentity.user_id == user_id))


async def identity_behind(tx: Tx, account_id: int) -> GitHubIdentity | None:
    return await tx.first(select(GitHubIdentity).where(GitHubIdentity.account_id == account_id))


def of_members(workspace_id: UUID) -> SelectOfScalar[GitHubIdentity]:
    query = select(GitHubIdentity).join(Member, col(Member.user_id) == GitHubIdentity.user_id)
    return query.where(Member.workspace_id == workspace_id)


async def replace_identity(tx: Tx, identity: GitHubIdentity) -> None:
    """Stores the identity, replacing any other of the same Telegram user or the same GitHub account."""
    either = or_(
        col(GitHubIdentity.user_id) == identity.user_id, col(GitHubIdentity.account_id) == identity.account_id
    )
    await tx.exec(delete(GitHubIdentity).where(either))
    await tx.insert(identity)


async def cancel_sign_ins(tx: Tx, user_id: int) -> bool:
    return (await tx.exec(delete(GitHubSignIn).where(col(GitHubSignIn.user_id) == user_id))).rowcount > 0


async def forget_identities(tx: Tx) -> None:
    """Deletes all GitHub identities and sign-ins, whose tokens work with only one App."""
    await tx.exec(delete(GitHubSignIn))
    await tx.exec(delete(GitHubIdentity))


async def senior_member(tx: Tx, workspace_id: UUID) -> int | None:
    """The first owner, or else the first admin, or else the first member."""
    seniority = col(Member.role) != Role.OWNER, col(Member.role) != Role.ADMIN, col(Member.id)
    return await tx.first(
        select(Member.user_id).where(Member.workspace_id == workspace_id).order_by(*seniority)
    )
