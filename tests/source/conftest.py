import pytest

from infra.source.mirrors import Mirrors
from tests.source.origin import Origin


@pytest.fixture
async def origin(tmp_path):
    async with Origin(tmp_path / "origin") as origin:
        yield origin


@pytest.fixture
async def mirrors(tmp_path):
    """Always stale and very patient, so that what a test sees does not depend on the machine's speed."""
    mirrors = Mirrors(tmp_path / "mirrors", fresh_for=0, patience=60)
    yield mirrors
    await mirrors.close()


@pytest.fixture
def snapshot_of(origin, mirrors):
    async def snapshot_of(files):
        return await mirrors.snapshot("shop", origin.remote, origin.commit(files))

    return snapshot_of
