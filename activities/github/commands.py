"""/github: a person's own account, and for admins, the repositories of the workspace and of a group."""

import contextlib
from collections.abc import Awaitable, Callable

from pydantic import SecretStr

from activities.access.audit import audit
from activities.feature import Command
from activities.github import sign_in
from activities.github.sync import connect, named
from activities.repositories import attach
from activities.repositories.access import RepositoryAccess, access_repository, choose, list_repositories
from activities.repositories.app import App, load_app
from activities.repositories.errors import problem_of
from activities.repositories.identities import open_keys, survey
from activities.update_context import MessageContext
from infra.db import github_accounts, repositories, workspaces
from infra.github.oauth import revoke_token
from models.failures import CallFailed, Problem
from models.github.types import Scope, repository_name
from models.repositories import Repository
from models.telegram.types import Address
from models.text.markdown import code, link
from models.workspaces.tables import Group

_FOR_ALL = """\
- /github connect ties your GitHub account to you
- /github sync reads again which repositories you can reach
- /github disconnect forgets your account"""
_FOR_ADMINS = """
As an admin:
- /github sync also adds those that you can write to; `/github sync OWNER` or `OWNER/NAME` adds fewer
- `/github remove OWNER/NAME` takes one out of the workspace
- `/github attach OWNER/NAME` lets a group use one, and `detach` undoes that
- `/github merging OWNER/NAME on` lets people approve and merge its pull requests from here"""


async def _github(said: MessageContext) -> None:
    word, name = [*said.argument.split(maxsplit=1), "", ""][:2]
    try:
        await _WORDS.get(word.lower(), _overview)(said, name.strip("`'\" "))
    except CallFailed as failure:
        raise problem_of(failure, "That did not work") from None


async def _overview(said: MessageContext, _: str) -> None:
    identity = await github_accounts.identity_of(said.tx, said.sender.id)
    who = (
        f"You are connected as {code(identity.login)}."
        if identity
        else "Your GitHub account is not connected."
    )
    await said.reply(f"{who}\n\n{_FOR_ALL}\n{_FOR_ADMINS if said.by_admin else ''}")


async def _connect(said: MessageContext, _: str) -> None:
    _require_private(said)
    await sign_in.begin(said, (await _app(said)).row)


async def _sync(said: MessageContext, name: str) -> None:
    _require_private(said)
    app = await _app(said)
    reached = await survey(said.desk, await github_accounts.identity_of(said.tx, said.sender.id))
    lines = []
    if said.by_admin:
        wanted = name.lower().strip("@/")
        with contextlib.suppress(ValueError):
            wanted = repository_name(wanted)
        chosen = [r for r in reached if wanted in ("", r.info.full_name.lower(), r.info.owner)]
        new = await connect(said.desk, said.tx, said.actor, chosen)
        needs = f"A repository needs {link('the App installed', app.row.install_url)} and your write access."
        lines.append(f"Added {named(new)}." if new else f"Nothing new to add. {needs}")
    listed = await list_repositories(said.tx, said.actor)
    lines.append(
        f"You can ask about {named(listed)}."
        if listed
        else "You reach none of this workspace's repositories."
    )
    await said.reply("\n".join(lines))


async def _disconnect(said: MessageContext, _: str) -> None:
    desk, tx = said.desk, said.tx
    was_connecting = await github_accounts.cancel_sign_ins(tx, said.sender.id)
    identity, app = await github_accounts.identity_of(tx, said.sender.id), await load_app(desk, tx)
    if identity is None:
        stopped = "The code that I gave you no longer works." if was_connecting else ""
        await said.reply(f"Your GitHub account is not connected. {stopped}")
        return
    await tx.delete(identity)
    audit(tx, said.actor, "github_identity.disconnected", identity, login=identity.login)
    if app and app.keys.client_secret:
        secrets = SecretStr(app.keys.client_secret), SecretStr(open_keys(desk, identity).access_token)
        tx.after_commit(lambda: revoke_token(desk.github, app.row.client_id, *secrets))
    await said.reply(f"Disconnected {code(identity.login)}, and deleted its tokens.")


async def _remove(said: MessageContext, name: str) -> None:
    _require_private(said)
    repository = await _chosen_by_admin(said, name)
    await attach.remove(said.tx, said.actor, repository)
    await said.reply(f"Removed {code(repository.full_name)}, with its policies and subscriptions.")


async def _attach(said: MessageContext, name: str) -> None:
    group = await _group(said)
    _require_admin(said, name)
    # Everyone in the group will read the answers, so it takes an admin who can read the repository.
    found = await _reachable_by_admin(said, name)
    await attach.attach(said.tx, said.actor, group, found.repository)
    await said.reply(
        f"This group can now use {code(found.info.full_name)}. Everyone here will see the answers."
    )


async def _detach(said: MessageContext, name: str) -> None:
    group = await _group(said)
    repository = await _chosen_by_admin(said, name)
    await attach.detach(said.tx, said.actor, group, repository)
    await said.reply(f"This group no longer uses {code(repository.full_name)}.")


async def _merging(said: MessageContext, argument: str) -> None:
    words = [word.strip("`'\"") for word in argument.split()]
    switch = [word.lower() for word in words if word.lower() in ("on", "off")]
    name = " ".join(word for word in words if word.lower() not in switch)
    repository = await _chosen_by_admin(said, name)
    if len(switch) == 1 and repository.allows_merging != (allowed := switch == ["on"]):
        if allowed:
            await _reachable_by_admin(said, name)
        repository.version += 1
        attach.allow_merging(said.tx, said.actor, repository, allowed)
    if not repository.allows_merging:
        await said.reply(f"Approving and merging are off for {code(repository.full_name)}.")
    elif repository.installation_id:
        await said.reply(
            f"People can now approve and merge in {code(repository.full_name)}, each as themselves."
        )
    else:
        await said.reply(
            f"Admins can now merge in {code(repository.full_name)}, under the shared token's name. "
            "Approving needs the GitHub App."
        )


async def _reachable_by_admin(said: MessageContext, name: str) -> RepositoryAccess:
    in_private = said.actor.model_copy(update={"address": Address(chat_id=said.sender.id)})
    try:
        return await access_repository(said.desk, in_private, name, scope=Scope.METADATA)
    except Problem:  # its text can name repositories that the group should not hear of
        raise Problem(
            "You cannot reach that repository. In a private chat, /repos lists those you can."
        ) from None


async def _app(said: MessageContext) -> App:
    if app := await load_app(said.desk, said.tx):
        return app
    raise Problem(
        "This bot has no GitHub App, so there is no account to connect. Its operator can create one."
    )


async def _group(said: MessageContext) -> Group:
    if group := await workspaces.group(said.tx, said.address.chat_id):
        return group
    raise Problem("Send that in the group.")


async def _chosen_by_admin(said: MessageContext, name: str) -> Repository:
    _require_admin(said, name)
    if repository := choose(await repositories.in_chat(said.tx, said.actor), name):
        return repository
    raise Problem("That is not one of the repositories here. /repos lists them.")


def _require_admin(said: MessageContext, name: str) -> None:
    if not said.by_admin:
        raise Problem("Only an admin of the workspace can do that.")
    if not name:
        raise Problem("Add the repository's name, as owner/name.")


def _require_private(said: MessageContext) -> None:
    if not said.address.is_private:
        raise Problem("Send me that in a private chat.")


_WORDS: dict[str, Callable[[MessageContext, str], Awaitable[None]]] = {
    "connect": _connect,
    "sync": _sync,
    "disconnect": _disconnect,
    "remove": _remove,
    "attach": _attach,
    "detach": _detach,
    "merging": _merging,
}

GITHUB = Command("github", "Connect your GitHub account", _github, slow=True)
