import pytest

from tests.opencode.machine import developer_machine


@pytest.fixture(scope="session")
async def machine(tmp_path_factory):
    async with developer_machine(tmp_path_factory.mktemp("developer")) as machine:
        yield machine
