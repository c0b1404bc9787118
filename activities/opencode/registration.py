"""Registers an OpenCode server: it gets one topic for its project, however often it asks."""

from activities.desk import Desk
from activities.opencode import cards
from activities.opencode.authorization import choose_host
from activities.opencode.host_commands import start_host_command
from activities.opencode.mode import Mode
from infra.db import chat_migrations, opencode, workspaces
from infra.db.database import Tx
from infra.interruptions import wait_at_most
from models.access import Actor
from models.failures import Problem
from models.opencode.tables import Binding, HostCommand, HostCommandKind, HostReport, Registration
from models.rows import columns_of
from models.telegram.types import Address


async def register(desk: Desk, registration: Registration) -> Binding:
    async with desk.db.transaction() as tx:
        actor, host = await _registrar(desk, tx)
        errand = HostCommand(
            **columns_of(actor), kind=HostCommandKind.REGISTER, host=host, registration=registration
        )
        await start_host_command(desk, tx, errand)
    with desk.db.notifications.watch(errand.id) as changed:
        while True:
            changed.clear()
            async with desk.db.transaction() as tx:
                errand = await tx.get_one(HostCommand, errand.id)
                found = [
                    each for each in await opencode.registered(tx, registration.folder) if each.host == host
                ]
            if errand.ended_at:
                break
            await wait_at_most(changed, 5)
    if errand.problem or not found:
        raise Problem(errand.problem or "It was unregistered at the same moment.")
    return max(found, key=lambda each: each.used_at)


async def unregister(desk: Desk, folder: str) -> bool:
    async with desk.db.transaction() as tx:
        found = await opencode.registered(tx, folder)
        for each in found:
            if binding := await tx.lock(Binding, each.id):
                await cards.unbind(desk, tx, binding)
                text = "OpenCode has unregistered, so this topic is disconnected."
                await desk.outbox.post(
                    tx, f"opencode:{binding.id}:unregistered", binding.actor, text, silent=True
                )
    return bool(found)


async def _registrar(desk: Desk, tx: Tx) -> tuple[Actor, str]:
    """The actor that creates a registered topic, and its host: this machine, if it runs OpenCode."""
    mode, settings = desk.shared(Mode), desk.settings
    users = mode.settings.opencode_host_users or settings.telegram_allowed_users
    chat_id = await chat_migrations.current_id(tx, settings.telegram_chat_id)
    group = await workspaces.group(tx, chat_id) if chat_id else None
    if group is None or not users:
        raise Problem("Registration needs TELEGRAM_CHAT_ID and at least one of TELEGRAM_ALLOWED_USERS.")
    host = mode.host if await tx.get(HostReport, mode.host) else await choose_host(desk, tx, users[0])
    address = Address(chat_id=group.chat_id)
    return Actor(workspace_id=group.workspace_id, user_id=users[0], address=address), host
