import signal
import socket

import aiohttp
import psutil
import pytest

from infra.embedded.supervision import free_port
from tests.install import OWNER, REPO, eventually

EMBEDDED = {"DATABASE_URL": None, "TEMPORAL_ADDRESS": None}


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


async def test_serve_brings_its_own_servers_recovers_from_sigkill_and_stops_them_all(install):
    install.env |= EMBEDDED | {"TEMPORAL_UI_PORT": free_port()}
    install.model.on("remember", "Noted.")
    killed = await install.start()
    ui = f"http://127.0.0.1:{install.env['TEMPORAL_UI_PORT']}"
    assert install.url in killed.stdout
    assert ui in killed.stdout
    async with aiohttp.request("GET", ui) as page:
        assert page.status == 200
    install.owner.say("remember the walrus")
    noted = await install.owner.next_message()
    await eventually(lambda: "secret.key" in {path.name for path in install.home.iterdir()})
    assert (install.home / "secret.key").stat().st_mode & 0o777 == 0o600

    same_home = await install.run("serve", API_PORT=free_port())
    same_bot = await install.run("serve", API_PORT=free_port(), REPODESK_HOME=install.folder / "other")
    for second in (same_home, same_bot):
        assert second.code == 1
        assert f"process {killed.pid}" in second.output
    await killed.kill()

    again = await install.start()
    install.owner.say("remember what?", reply_to=noted)
    await install.telegram.until(lambda: [m.text for m in install.owner.bot_messages].count("Noted.") == 2)
    assert "walrus" in install.model.calls[-1].text
    children = psutil.Process(again.pid).children(recursive=True)
    assert {"postgres", "temporal"} <= {child.name() for child in children}
    again.signal(signal.SIGINT)
    assert (await again.ended()).code == 0
    assert not alive(children)
    assert "Traceback" not in install.output


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TELEGRAM_BOT_TOKEN", None),
        ("TELEGRAM_BOT_TOKEN", "hunter2-not-a-token"),
        ("TELEGRAM_BOT_TOKEN", "123:hunter2-revoked"),
        ("TELEGRAM_ALLOWED_USERS", "@hunter2"),
        ("RUN_TIMEOUT_SECONDS", "0"),
        ("OPENAI_MODEL", None),
        ("OPENAI_BASE_URL", "api.example.com/v1"),
        ("GITHUB_TOKEN", None),
        ("GITHUB_REPOS", "shop"),
        ("DATABASE_URL", "mysql://root:hunter2@localhost/db"),
        ("DATABASE_URL", f"postgresql://root:hunter2@127.0.0.1:{free_port()}/db"),
        ("TEMPORAL_ADDRESS", f"127.0.0.1:{free_port()}"),
    ],
    ids=range(12),
)
async def test_a_bad_setting_stops_start_up_with_its_name_and_without_its_value(install, name, value):
    process = await install.run("serve", **{name: value})

    assert process.code == 1
    assert name in process.output
    assert "Traceback" not in process.output
    assert "hunter2" not in process.output


async def test_a_port_that_is_taken_is_named(install):
    with socket.create_server(("127.0.0.1", int(install.env["API_PORT"]))):
        process = await install.run("serve")

    assert process.code == 1
    assert "API_PORT" in process.output


async def test_a_dotenv_as_people_save_it_reads_like_a_clean_one(install):
    lines = [
        f'export TELEGRAM_BOT_TOKEN="{install.telegram.token}"',
        f"TELEGRAM_ALLOWED_USERS = {OWNER}, 42 ,  # the team",
        f"TELEGRAM_API_ROOT='{install.telegram.url}/'",
        "",
        f"github_repos=https://github.com/{REPO}/tree/main/",
        "TELEGRAM_CHAT_ID=",
        "SOMETHING_ELSE=1",
    ]
    (install.folder / ".env").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    taken_out = dict.fromkeys(name for name in install.env if name.startswith(("TELEGRAM_", "GITHUB_REPOS")))
    await install.start(**taken_out)

    second_user = install.telegram.private(42)
    second_user.say("/repos")

    assert REPO in (await second_user.next_message()).text


async def test_a_line_of_dotenv_that_cannot_be_read_is_named(install):
    (install.folder / ".env").write_text('API_HOST=127.0.0.1\n\nOPENAI_API_KEY="hunter2\n')

    process = await install.run("serve")

    assert process.code == 1
    assert "Line 3 of .env" in process.output
    assert "hunter2" not in process.output


@pytest.mark.slow
async def test_whoever_is_taken_out_of_the_settings_loses_access_and_an_empty_list_admits_nobody(install):
    await (await install.start()).stop()

    process = await install.start(TELEGRAM_ALLOWED_USERS="")
    install.owner.say("am I still in?")

    assert "do not have access" in (await install.owner.next_message()).text
    assert "TELEGRAM_ALLOWED_USERS" in process.stdout
    assert not install.model.calls


async def test_a_worker_refuses_a_database_that_is_not_migrated_or_is_newer(install):
    assert "repodesk migrate" in (await install.run("worker")).output
    await install.run("migrate")
    await install.sql("UPDATE alembic_version SET version_num = '9999'")

    assert "newer release" in (await install.run("serve")).output
