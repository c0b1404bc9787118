"""An installation that is set up as opencode-telegram was: a token, a group and allowed users."""

import asyncio
import itertools
import subprocess
from pathlib import Path

import aiohttp

from infra.opencode.processes import Launcher
from tests.install import OWNER
from tests.opencode.machine import free_ports, program

PATIENCE = 90
_NO_ASSISTANT = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL", "GITHUB_TOKEN", "GITHUB_REPOS")


class Bot:
    def __init__(self, install, machine):
        self.install, self.machine = install, machine
        self.telegram, self.model = install.telegram, machine.model
        self.general = install.group.seat(OWNER)
        self.base = machine.home / f"projects-{install.folder.name}"
        self.homes = [install.home]
        self._topic_ids = itertools.count(100_000)
        self.settings = {
            **dict.fromkeys(_NO_ASSISTANT),
            **machine.environment,
            "OPENCODE_PATH": program(),
            "OPENCODE_PORT_START": free_ports(10).start,
            "OPENCODE_PORT_POOL_SIZE": 10,
            "PROJECT_BASE_PATH": self.base,
        }

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await asyncio.gather(*(process.kill() for process in self.install.processes))
        await asyncio.gather(*(each.stop() for home in self.homes for each in self.instances(home)))

    async def start(self, *arguments, **settings):
        self.settings |= settings
        self.process = await self.install.start(*arguments, **self.settings)
        return self.process

    def instances(self, home=None):
        """The OpenCode processes that this installation started and that still run."""
        return list(Launcher("", Path(home or self.install.home) / "opencode", range(0), {}).survivors())

    def seat(self, topic_id=None, user_id=OWNER):
        """In this topic, or in one that was made by hand just now."""
        return self.install.group.seat(user_id, topic_id or next(self._topic_ids))

    async def linked_topic(self, folder, user_id=OWNER):
        topic = self.seat(user_id=user_id)
        await ask(topic, f"/link {folder}", "is now an OpenCode session")
        return topic

    async def topic_from(self, command):
        """The topic that a command in General makes."""
        reply = await ask(self.general, command, "is ready")
        return self.seat(int(reply.links[0].rpartition("/")[2]))

    async def api(self, method, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        async with aiohttp.request(
            method, f"{self.install.url}/api{path}", json=body, headers=headers
        ) as reply:
            return reply.status, await reply.json()

    async def register(self, client, session_id, *, port=None, path=None):
        body = {"projectPath": path or client.folder, "projectName": "By hand", "sessionId": session_id}
        status, reply = await self.api("POST", "/register", body | {"opencodePort": port or client.port})
        assert status == 200, reply
        return self.seat(reply["topicId"])


def saying(seat, words):
    return [message for message in seat.bot_messages if words in message.text]


async def sees(seat, words, *, silent=None):
    """The first message of the bot's with these words that the test has not looked at yet."""

    def unread():
        return [m for m in saying(seat, words) if not m.read and silent in (None, m.silent)]

    try:
        message = (await seat.server.until(unread, PATIENCE))[0]
    except TimeoutError:
        raise AssertionError(f"no {words!r} in {[message.text for message in seat.messages]}") from None
    message.read = True
    return message


async def answer(seat, words):
    """Never the live text in a progress card, which is a silent message."""
    return await sees(seat, words, silent=False)


def answers(seat, words):
    return [message for message in saying(seat, words) if not message.silent]


async def ask(seat, text, words):
    seat.say(text)
    return await answer(seat, words)


async def shows(seat, message, words):
    """Waits for an edit."""
    try:
        await seat.server.until(lambda: words in message.text, PATIENCE)
    except TimeoutError:
        raise AssertionError(f"no {words!r} in {message.text!r}") from None


async def progress_card(seat):
    return await seat.server.until(
        lambda: next((m for m in seat.bot_messages if "Cancel" in m.buttons), None), 90
    )


async def pick(seat, menu, words):
    """Taps the one button with these words."""
    [label] = [label for label in menu.buttons if words in label]
    await seat.tap(menu, label)


def git(folder, *arguments):
    identity = ["-c", "user.name=member", "-c", "user.email=member@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def commit_all(folder):
    for step in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Begin"]):
        git(folder, *step)
