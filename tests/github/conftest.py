import pytest
from pydantic import SecretStr

from demo.github import GitHubStandIn
from infra.github import GitHub


@pytest.fixture
async def hub():
    async with GitHubStandIn() as hub:
        yield hub


@pytest.fixture
def repo(hub):
    return hub.add_repository("acme/shop", {"cart.py": "".join(f"line {n}\n" for n in range(1, 41))})


@pytest.fixture
async def client(hub):
    client = GitHub(hub.url)
    yield client
    await client.close()


@pytest.fixture
def session(hub, client):
    return client.using(SecretStr(hub.token))
