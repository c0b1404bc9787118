"""Real servers for the tests: in containers where a Docker engine answers, embedded everywhere else."""

import asyncio
from contextlib import asynccontextmanager, closing
from functools import cache

import docker

from infra.embedded.postgres import embedded_postgres
from infra.embedded.temporal import embedded_temporal

POSTGRES_IMAGE = "postgres:17"
TEMPORAL_IMAGE = "temporalio/temporal:1.7.0"


@asynccontextmanager
async def postgres_server(folder):
    """Yields the URL of a superuser."""
    async with _postgres_container() if _docker_answers() else embedded_postgres(folder, print) as url:
        yield url


@asynccontextmanager
async def temporal_server(folder):
    """Yields the address of a server whose namespace `default` has the search attribute `Workspace`."""
    server = (
        _temporal_container() if _docker_answers() else embedded_temporal(folder, ui_port=None, report=print)
    )
    async with server as address:
        yield address


@cache
def _docker_answers():
    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


@asynccontextmanager
async def _postgres_container():
    from testcontainers.postgres import PostgresContainer

    container = PostgresContainer(POSTGRES_IMAGE, driver=None).with_command("postgres -c max_connections=200")
    async with _running(container):
        yield container.get_connection_url()


@asynccontextmanager
async def _temporal_container():
    from testcontainers.core.container import DockerContainer
    from testcontainers.core.wait_strategies import LogMessageWaitStrategy

    container = (
        DockerContainer(TEMPORAL_IMAGE)
        .with_command("server start-dev --ip 0.0.0.0 --headless --search-attribute Workspace=Keyword")
        .with_exposed_ports(7233)
        .waiting_for(LogMessageWaitStrategy("Server:"))
    )
    async with _running(container):
        yield f"{container.get_container_host_ip()}:{container.get_exposed_port(7233)}"


@asynccontextmanager
async def _running(container):
    await asyncio.to_thread(container.start)
    try:
        yield
    finally:
        await asyncio.to_thread(container.stop)
