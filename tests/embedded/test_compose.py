"""The real Compose reads docker-compose.yml. Nothing here needs, or starts, a container."""

import asyncio
import json
import shutil
import subprocess

import pytest

from infra.embedded.programs import fetch_programs
from tests.embedded.outside import ROOT


@pytest.fixture
async def services(tmp_path):
    compose = next((await fetch_programs("Compose", ["docker-compose"], print)).rglob("docker-compose"))
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    (tmp_path / ".env").write_text(
        "export TELEGRAM_BOT_TOKEN='1:abc'\r\nAPI_PORT=4300\r\nAPI_HOST=::1\r\nPOSTGRES_PASSWORD=a@b/c\r\n"
    )
    command = [compose, "--profile=coding", "config", "--format=json"]
    output = await asyncio.to_thread(subprocess.check_output, command, cwd=tmp_path, env={"HOME": tmp_path})
    return json.loads(output)["services"]


def test_only_the_api_and_the_web_ui_are_published_and_only_on_loopback(services):
    published = {
        (name, port["host_ip"], port["published"], port["target"])
        for name, service in services.items()
        for port in service.get("ports", [])
    }
    assert published == {("api", "127.0.0.1", "4300", 4300), ("temporal-ui", "127.0.0.1", "8233", 8080)}
    assert ":4300/readyz" in services["api"]["healthcheck"]["test"][-1]


def test_repodesk_alone_gets_the_settings_and_its_processes_share_one_home(services):
    ours = {name for name, service in services.items() if "TELEGRAM_BOT_TOKEN" in service["environment"]}
    assert ours == {"api", "worker", "coding-worker", "migrate"}
    for name in ours:
        settings, (volume,) = services[name]["environment"], services[name]["volumes"]
        assert settings["TELEGRAM_BOT_TOKEN"] == "1:abc"
        assert (settings["API_HOST"], settings["API_PORT"]) == ("0.0.0.0", "4300")
        assert settings["TEMPORAL_UI_URL"] == "http://127.0.0.1:8233"
        assert settings["PGPASSWORD"] == services["postgres"]["environment"]["POSTGRES_PASSWORD"] == "a@b/c"
        assert (volume["source"], volume["target"]) == ("home", settings["REPODESK_HOME"])
