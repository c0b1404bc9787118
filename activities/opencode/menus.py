"""Replies whose buttons send host commands."""

from activities.opencode.buttons import ButtonKind
from activities.update_context import UpdateContext
from models.opencode.tables import HostCommand, HostCommandKind, MenuItem
from models.rows import columns_of, now
from models.telegram.types import Keyboard
from models.text.shorten import cut_line

PROJECTS = MenuItem(label="Projects", kind=HostCommandKind.PROJECTS)


def resume_item(label: str, session_id: str, folder: str) -> MenuItem:
    return MenuItem(label=label, kind=HostCommandKind.RESUME, argument=f"{session_id} {folder}")


def sessions_item(label: str, folder: str, skip: int = 0) -> MenuItem:
    return MenuItem(label=label, kind=HostCommandKind.PROJECT_SESSIONS, argument=f"{skip} {folder}")


def items_of(command: HostCommand) -> list[MenuItem]:
    """A host command's buttons: one for each of its `choices`, and then its `menu`."""
    return [
        *(MenuItem(label=each, kind=command.kind, argument=each) for each in command.choices),
        *command.menu,
    ]


def keyboard_of(command: HostCommand) -> Keyboard:
    return tuple(
        (ButtonKind.CHOOSE.button(cut_line(item.label, 60) or "…", command.id, index),)
        for index, item in enumerate(items_of(command))
    )


async def reply_with_menu(exchange: UpdateContext, host: str, markdown: str, *menu: MenuItem) -> None:
    """Replies with buttons without asking a host. An already ended host command stores the buttons."""
    holder = HostCommand(
        **columns_of(exchange.actor), kind=HostCommandKind.SESSIONS, host=host, menu=menu, ended_at=now()
    )
    await exchange.reply(markdown, keyboard_of(await exchange.tx.insert(holder)))
