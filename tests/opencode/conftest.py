import pytest

from tests.install import open_install
from tests.opencode.bot import Bot
from tests.opencode.machine import developer_machine

_SHARED_CONFIG = {
    "permission": {"bash": {"echo *": "allow", "seq *": "allow"}},
    "skills": {"paths": ["skills"]},
    "command": {
        "deploy": {"template": "Roll the shop out to $1.", "description": "Ship it"},
        "usage": {"template": "Explain how to use $ARGUMENTS."},
        "fix": {"template": "Fix it.", "agent": "build"},
    },
}


@pytest.fixture(scope="package")
async def machine(tmp_path_factory):
    async with developer_machine(tmp_path_factory.mktemp("developer")) as machine:
        yield machine


@pytest.fixture
async def own_bot(install, machine):
    """Not started yet: for other settings, crashes and restarts."""
    async with Bot(install, machine) as bot:
        yield bot


@pytest.fixture(scope="package")
async def _shared_bot(servers, machine, tmp_path_factory):
    async with open_install(tmp_path_factory.mktemp("bot"), servers) as install, Bot(install, machine) as bot:
        await bot.start(PERMISSIONS_AUTO_ALLOW=" READ, teleport", OPENCODE_HEALTH_CHECK_INTERVAL_MS=500)
        bot.project = machine.project("shared", _SHARED_CONFIG)
        (skill := bot.project / "skills" / "release-notes" / "SKILL.md").parent.mkdir(parents=True)
        skill.write_text("---\nname: release-notes\ndescription: Writes the notes\n---\nList what shipped.\n")
        # This topic keeps the instance running for the others.
        await bot.linked_topic(bot.project)
        yield bot


@pytest.fixture
def bot(_shared_bot):
    """A running bot without an assistant, which tests share."""
    earlier = len(_shared_bot.install.output)
    yield _shared_bot
    _shared_bot.telegram.clear_faults()
    _shared_bot.model.clear_faults()
    print(_shared_bot.install.output[earlier:])


@pytest.fixture
async def topic(bot):
    """A topic with a session of its own, on the shared instance."""
    return await bot.linked_topic(bot.project)


@pytest.fixture(scope="package")
async def terminal(machine):
    """A client of a server that the developer started by hand."""
    folder = machine.project("by-hand", {"permission": {"bash": "ask", "read": "ask"}})
    async with machine.terminal(folder) as (client, _):
        yield client
