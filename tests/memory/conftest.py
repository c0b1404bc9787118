import pytest

from tests.install import open_install
from tests.memory.team import WINDOW, Team


@pytest.fixture(scope="package")
async def _team(servers, tmp_path_factory):
    async with open_install(tmp_path_factory.mktemp("memory"), servers, context_limit=WINDOW) as install:
        await install.start(OPENAI_CONTEXT_WINDOW=WINDOW)
        yield Team(install)


@pytest.fixture
async def team(_team):
    """On an installation of these tests' own, because they change what a whole workspace's prompts hold."""
    install = _team.install
    earlier = len(install.output)
    yield _team
    print(install.output[earlier:])
    _team.reset()
    install.model.context_limit = WINDOW
    install.telegram.clear_faults()
    await install.sql("DELETE FROM guidance")
    await install.sql("DELETE FROM notes WHERE shared_at IS NOT NULL")
