import pytest

from infra.embedded.supervision import free_port
from tests.admin.client import operator, reply_to
from tests.install import OWNER
from tests.panel.empty import empty


@pytest.mark.slow
async def test_a_token_that_is_entered_reaches_every_process_and_outlasts_a_restart(install):
    empty(install)
    install.env["REPODESK_SECRET_KEY"] = "the same key in every home"
    await install.run("migrate")
    await install.start("api")
    await install.start("worker")
    api = await operator(install)
    assert not install.telegram.calls
    assert not (await api.get("/bot"))["has_token"]
    for wrong in ("hunter2", "123456:hunter2-revoked"):
        refusal = await api.send("PUT", "/bot", {"version": 0, "token": wrong})
        assert (refusal.status, refusal.body["errors"][0]["field"]) == (422, "token")
        assert "hunter2" not in str(refusal.body)

    pasted = f"Use this token to access the HTTP API:\r\n{install.telegram.token}\r\nKeep it secure."
    bot = await api.put("/bot", {"version": 0, "token": pasted})
    await api.post("/workspaces/default/members", {"user_id": OWNER})

    assert "/help" in await reply_to(install.owner, "/start")
    assert (await api.send("PUT", "/bot", {"version": 0, "token": pasted})).status == 409
    assert install.telegram.token not in await install.dump() + install.output
    for process in install.processes:
        await process.stop()

    again = await install.start(TELEGRAM_ALLOWED_USERS=OWNER)
    assert f"https://t.me/{bot['username']}" in again.stdout
    second = await install.run("serve", API_PORT=free_port(), REPODESK_HOME=install.folder / "other")
    assert second.code == 1
    assert f"already running this bot, as process {again.pid}" in second.output


async def test_a_token_from_the_environment_is_locked(repodesk):
    api = await operator(repodesk)

    refusal = await api.send("PUT", "/bot", {"version": 0, "token": repodesk.telegram.token})

    assert (await api.get("/bot"))["from_settings"]
    assert refusal.status == 409
    assert "TELEGRAM_BOT_TOKEN" in refusal.body["detail"]
