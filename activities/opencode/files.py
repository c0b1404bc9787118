"""/file: sends a file of the topic's project to the chat, or lists a folder's entries as buttons."""

import asyncio
import os
from pathlib import Path

from activities.opencode.host import Host
from activities.opencode.host_commands import HostCommandResult
from infra.db.database import Tx
from infra.opencode.folders import path_within
from models.delivery.tables import Delivery, DeliveryKind
from models.failures import Problem
from models.opencode.tables import Binding, HostCommand, HostCommandKind, MenuItem
from models.rows import columns_of
from models.text.markdown import code

FILE_LIMIT = 20 * 2**20
_BUTTONS = 40


async def send_file(host: Host, command: HostCommand, binding: Binding) -> HostCommandResult:
    if binding.folder is None:
        raise Problem("This topic has no folder yet.")
    project = host.folders.checked(Path(binding.folder))
    path = path_within(project, command.argument)
    name = path.relative_to(project)
    try:
        if path.is_dir():
            return await asyncio.to_thread(_listing, path, name)
        content = await asyncio.to_thread(_read, path, name)
    except OSError as error:
        raise Problem(f"{name} cannot be read: {error.strerror}.") from None

    async def post(tx: Tx) -> None:
        delivery = Delivery(
            **columns_of(command.actor),
            key=command.key("file"),
            kind=DeliveryKind.CONTROL,
            text=code(str(name)),
            reply_to=command.reply_to,
            file_name=path.name,
            file_content=content,
        )
        await host.desk.outbox.add(tx, delivery)

    return HostCommandResult(change=post)


def _read(path: Path, name: Path) -> bytes:
    if not path.is_file():
        raise Problem(f"This project has no file {name}. /file lists what it has.")
    with path.open("rb") as file:
        content = file.read(FILE_LIMIT + 1)
    if len(content) > FILE_LIMIT:
        raise Problem(f"{name} is larger than {FILE_LIMIT // 2**20} MB, which is the most that I send.")
    if not content:
        raise Problem(f"{name} is empty, and Telegram takes no empty file.")
    return content


def _listing(folder: Path, name: Path) -> HostCommandResult:
    with os.scandir(folder) as found:
        entries = sorted(
            (not entry.is_dir(), entry.name) for entry in found if not entry.name.startswith(".")
        )
    text = f"Pick a file in {code(f'{name}/')}:" if entries else f"{code(f'{name}/')} has no visible files."
    if len(entries) > _BUTTONS:
        text += f"\n\nThese are {_BUTTONS} of {len(entries)}. `/file PATH` sends any of them."
    menu = tuple(
        MenuItem(
            label=entry if is_file else f"{entry}/", kind=HostCommandKind.FILE, argument=str(name / entry)
        )
        for is_file, entry in entries[:_BUTTONS]
    )
    return HostCommandResult(text, menu=menu)
