"""Whether OpenCode is on, which topics it takes, and what this machine is called."""

import contextlib
import re
import secrets
import socket
from functools import cached_property, partial
from uuid import UUID

from activities.desk import Desk
from activities.opencode.settings import PERMISSION_KINDS, OpenCodeSettings
from activities.providers.selection import selected
from infra.db import workspaces
from models.chat.runs import RunCause
from models.failures import Refused
from models.providers.tables import Purpose


class Mode:
    def __init__(self, desk: Desk) -> None:
        self.settings = desk.configured(OpenCodeSettings)
        self.state_folder = desk.settings.repodesk_home / "opencode"
        self.has_assistant = desk.settings.chat_model is not None
        self._has_group = desk.settings.telegram_chat_id is not None

    @property
    def enabled(self) -> bool:
        chosen = self.settings.opencode_enabled
        return self._has_group and not self.has_assistant if chosen is None else chosen

    @property
    def takes_new_topics(self) -> bool:
        chosen = self.settings.opencode_auto_topics
        return not self.has_assistant if chosen is None else chosen

    @property
    def can_host(self) -> bool:
        return self.enabled and self.settings.opencode_max_instances > 0

    @cached_property
    def host(self) -> str:
        """This machine's name as a host.

        Made up once and kept: a laptop's host name changes with its network, and two can share one.
        """
        if self.settings.opencode_host_name:
            return self.settings.opencode_host_name
        self.state_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        kept, token = self.state_folder / "host", secrets.token_hex(2)
        # A link is made whole or not at all, so processes that start together agree on the name.
        with contextlib.suppress(FileExistsError):
            kept.symlink_to(f"{re.sub(r'[^A-Za-z0-9-].*', '', socket.gethostname())[:40]}-{token}")
        return kept.readlink().name


def host_queue(desk: Desk, host: str) -> str:
    return desk.jobs.task_queue(f"opencode@{host}")


async def _look_for_model(desk: Desk, workspace_id: UUID) -> None:
    """Rechecks whether the assistant has a model, which an operator can choose at any time."""
    try:
        async with desk.db.transaction() as tx:
            await selected(desk, tx, workspace_id, Purpose.CHAT)
    except Refused as refusal:
        desk.shared(Mode).has_assistant = refusal.cause != RunCause.NO_MODEL
    else:
        desk.shared(Mode).has_assistant = True


async def announce(desk: Desk) -> str | None:
    mode = desk.shared(Mode)
    if mode.enabled and not mode.has_assistant:
        async with desk.db.transaction() as tx:
            look = partial(_look_for_model, desk, (await workspaces.lock_default(tx)).id)
        await look()
        desk.background.repeat(look, every=2)
    if not mode.enabled:
        return None
    settings = mode.settings
    why = (
        ""
        if settings.opencode_enabled
        else ", because TELEGRAM_CHAT_ID is set and the assistant has no model"
    )
    lines = [f"OpenCode is on{why}. OPENCODE_ENABLED=false turns it off."]
    if mode.can_host:
        lines.append(f"This machine is {mode.host}, and its projects go in {settings.project_base_path}.")
    if not desk.settings.telegram_allowed_users:
        lines.append("Unlike in opencode-telegram, an empty TELEGRAM_ALLOWED_USERS lets nobody use OpenCode.")
    if unknown := sorted(set(settings.permissions_auto_allow) - PERMISSION_KINDS):
        lines.append(f"PERMISSIONS_AUTO_ALLOW names unknown kinds, which will ask: {', '.join(unknown)}.")
    return "\n".join(lines)
