import pytest
from aiohttp import web

from demo.standin import StandIn
from tests.coding.team import admin_job, set_policy
from tests.install import REPO, open_install


@pytest.fixture(scope="package")
async def _workshop(servers, tmp_path_factory):
    registry = StandIn()
    registry.requests = []

    async def package(request):
        registry.requests.append(request.path)
        return web.Response(text="a package")

    registry.app.router.add_get("/{name:.*}", package)
    async with registry, open_install(tmp_path_factory.mktemp("coding"), servers) as install:
        install.registry = registry
        install.repo.collaborators["member"] = "write"
        install.fresh = install.github.add_repository(
            "acme/fresh", {"Makefile": "test:\n\ttest -f done.txt\n"}
        )
        await install.start(
            GITHUB_REPOS=f"{REPO},acme/fresh",
            CODING_LFS_MB=1,
            CODING_REGISTRIES=f"{registry.url},{install.url}",
        )
        yield install


@pytest.fixture
async def workshop(_workshop):
    """A running RepoDesk for tests that change the repository's policy, which starts out empty."""
    earlier = len(_workshop.output)
    await set_policy(_workshop)
    _workshop.registry.requests.clear()
    yield _workshop
    for stand_in in (_workshop.telegram, _workshop.github, _workshop.model):
        stand_in.clear_faults()
    print(_workshop.output[earlier:])
    await _workshop.stop_polling_added_repositories()


@pytest.fixture
async def job(workshop):
    return await admin_job(workshop)
