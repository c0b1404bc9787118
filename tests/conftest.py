import contextlib

import pytest
from hypothesis import settings

from tests.install import open_install
from tests.programs import install_missing
from tests.servers import postgres_server, temporal_server

# They start first, so that no process is left working alone at the end.
SLOWEST_FOLDERS = ["coding", "opencode", "operations", "durability", "review", "panel", "core", "github"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_configure():
    install_missing()


def pytest_xdist_auto_num_workers(config):
    """Tests wait a lot, so more processes than cores pay off, but not for a few chosen tests."""
    return 0 if getattr(config.option, "file_or_dir", None) else 4


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share installations that are slow to start, so one process runs them all."""
    ranks = {folder: rank for rank, folder in enumerate(SLOWEST_FOLDERS)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session")
async def servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    async with postgres_server(folder) as postgres_url, temporal_server(folder) as temporal_address:
        yield postgres_url, temporal_address


@pytest.fixture
async def install(servers, tmp_path):
    """An installation of the test's own, not started yet: for other settings, crashes and restarts."""
    async with open_install(tmp_path, servers) as install:
        yield install
        print(install.output)


@pytest.fixture(scope="session")
async def _shared_by(servers, tmp_path_factory):
    """Each folder's tests get a fresh installation, so that none depends on which folder ran before."""
    running = {}
    async with contextlib.AsyncExitStack() as stack:

        async def shared_by(folder):
            if folder not in running:
                running.clear()
                await stack.aclose()
                install = await stack.enter_async_context(
                    open_install(tmp_path_factory.mktemp("shared"), servers)
                )
                await install.start()
                running[folder] = install
            return running[folder]

        yield shared_by


@pytest.fixture
async def repodesk(_shared_by, request):
    """A running `repodesk serve` that tests share. Each talks to it as a `member()` of its own."""
    shared = await _shared_by(request.path.parent)
    earlier = len(shared.output)
    yield shared
    for stand_in in (shared.telegram, shared.github, shared.model):
        stand_in.clear_faults()
    print(shared.output[earlier:])
    await shared.stop_polling_added_repositories()
