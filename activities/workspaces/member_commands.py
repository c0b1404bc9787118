"""/members and /admit: an admin looks after members, and an owner also after admins and owners."""

import re
from collections.abc import Sequence
from typing import TypeVar

from activities.feature import Callback
from activities.update_context import CallbackContext, MessageContext, UpdateContext
from activities.workspaces.admins import access_as_admin, check_governs, check_private, typed_role
from activities.workspaces.membership import admit, remove_from_workspace, set_role
from infra.db import invitations, workspaces
from models.access import Role
from models.failures import Problem
from models.text.markdown import code, literal
from models.workspaces.invitations import AccessRequest
from models.workspaces.tables import Member, Workspace

P = TypeVar("P", Member, AccessRequest)

_USAGE = (
    "/members remove WHO removes someone, and /members role WHO admin changes a role. "
    "WHO is a user id or @username."
)
_MEMBERS_SHOWN = 50
_KNOCKS_SHOWN = 10
_KNOCKS_SEARCHED = 1000


async def members(said: MessageContext) -> None:
    check_private(said, "/members")
    admin, workspace = await access_as_admin(said)
    everyone = await workspaces.members(said.tx, workspace.id)
    match said.argument.lower().split():
        case []:
            await _show(said, workspace, everyone)
        case ["remove", who]:
            await _remove(said, admin, _find(everyone, who))
        case ["role", who, role]:
            await _change_role(said, admin, _find(everyone, who), typed_role(role))
        case _:
            raise Problem(_USAGE)


async def _show(said: MessageContext, workspace: Workspace, everyone: Sequence[Member]) -> None:
    ranked = sorted(everyone, key=lambda member: list(Role).index(member.role))
    lines = [f"**Members of {literal(workspace.name)}**\n"]
    lines += [f"- {_describe(member)}, {member.role}" for member in ranked[:_MEMBERS_SHOWN]]
    if len(ranked) > _MEMBERS_SHOWN:
        lines.append(f"- and {len(ranked) - _MEMBERS_SHOWN} more")
    if knocks := await invitations.access_requests(said.tx, workspace.id, _KNOCKS_SHOWN):
        lines += ["\n**Turned away**\n", *(f"- {_describe(knock)}" for knock in knocks)]
    buttons = tuple(
        (ADMIT.button(f"Admit {knock.name[:30]} ({knock.user_id})", knock.id),) for knock in knocks
    )
    await said.reply("\n".join([*lines, f"\n/invite makes a link. {literal(_USAGE)}"]), buttons)


async def _remove(said: MessageContext, admin: Member, member: Member) -> None:
    if member is not admin:
        check_governs(admin, member.role)
    await remove_from_workspace(said.desk, said.tx, said.actor, member)
    if member is admin:
        await said.desk.outbox.post(said.tx, f"{said.key}:left", said.address, "You have left the workspace.")
    else:
        await said.reply(f"{_describe(member)} is no longer a member.")


async def _change_role(said: MessageContext, admin: Member, member: Member, role: Role) -> None:
    check_governs(admin, member.role, role)
    await set_role(said.tx, said.actor, member, role)
    member.advance(member.version)
    await said.reply(f"{_describe(member)} now has the role {role}.")


async def admit_by_command(said: MessageContext) -> None:
    _, workspace = await access_as_admin(said)
    member = await _admit(said, workspace, await _whom_to_admit(said))
    await said.reply(f"{_describe(member)} is now a member.")


async def _whom_to_admit(said: MessageContext) -> int:
    if user_id := _user_id(said.argument):
        return user_id
    if said.argument:
        knocks = await invitations.access_requests(said.tx, said.actor.workspace_id, _KNOCKS_SEARCHED)
        return _find(knocks, said.argument).user_id
    author_id = said.message.replied_to.author_id if said.message.replied_to else None
    if author_id is None or author_id == said.desk.telegram.bot_id:
        raise Problem(
            "Write /admit and their user id, or send it as a reply to them. /members shows who is waiting."
        )
    return author_id


async def _admit_by_button(tapped: CallbackContext) -> str:
    knock = await tapped.tx.get(AccessRequest, tapped.row_id) if tapped.row_id else None
    if knock is None:
        return "That person is no longer waiting."
    _, workspace = await access_as_admin(tapped, knock.workspace_id)
    return f"{(await _admit(tapped, workspace, knock.user_id)).label} is now a member."


async def _admit(exchange: UpdateContext, workspace: Workspace, user_id: int) -> Member:
    admin = exchange.actor.model_copy(update={"workspace_id": workspace.id})
    return await admit(exchange.desk, exchange.tx, admin, workspace.id, user_id, Role.MEMBER)


def _user_id(text: str) -> int | None:
    found = re.fullmatch(r"""[`"']?([1-9][0-9]{0,14})[`"']?""", text)
    return int(found[1]) if found else None


def _find(people: Sequence[P], who: str) -> P:
    user_id, username = _user_id(who), who.lower().removeprefix("@")
    matches = [p for p in people if p.user_id == user_id or (p.username and p.username.lower() == username)]
    if len(matches) != 1:
        raise Problem("I do not know who that is. Use their user id, which /members shows.")
    return matches[0]


def _describe(person: Member | AccessRequest) -> str:
    handle = f"@{person.username}" if person.username else ""
    return " ".join(filter(None, [literal(person.name), literal(handle), code(str(person.user_id))]))


ADMIT = Callback("admit", _admit_by_button)
