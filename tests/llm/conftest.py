import pytest

from demo.model import ModelStandIn
from infra.llm.client import ModelClient
from models.providers.completions import ModelApi
from tests.llm.talk import Talk


@pytest.fixture(scope="module")
async def client():
    async with ModelClient() as client:
        yield client


@pytest.fixture
async def provider():
    async with ModelStandIn() as provider:
        yield provider


@pytest.fixture(params=ModelApi)
def talk(request, client, provider):
    return Talk(client, provider, request.param)


@pytest.fixture
def chat(client, provider):
    return Talk(client, provider, ModelApi.CHAT)
