import json

import pytest

from cli.doctor.machine import judge_space
from demo.standin import Answer, StandIn
from tests.admin.client import operator
from tests.github.team import Team
from tests.install import GROUP, REPO


async def doctor(install, **settings):
    done = await install.run("doctor", "--json", **settings)
    report = json.loads(done.stdout)
    assert done.code == (0 if report["ok"] else 1)
    for finding in report["findings"]:
        assert bool(finding["fix"]) == (finding["status"] in ("warning", "failed")), finding
        assert "broke" not in finding["detail"], finding
    for secret in (install.telegram.token, install.model.api_key, install.github.token):
        assert secret not in done.output
    return report["findings"]


def failures(findings):
    return {
        each["check"]: f"{each['detail']} {each['fix']}" for each in findings if each["status"] == "failed"
    }


async def test_a_healthy_installation_passes_and_nothing_is_sent_or_spent(repodesk):
    await repodesk.idle()
    calls, sent = len(repodesk.model.calls), len(repodesk.telegram.calls_to("sendMessage"))

    findings = await doctor(repodesk)

    assert failures(findings) == {}
    assert {each["check"] for each in findings if each["status"] == "ok"} >= {
        *("settings", "key", "postgresql", "migrations", "temporal", "workers", "bot", "webhook"),
        *("privacy mode", "group rights", "topics", "provider", "github", "clock"),
    }
    assert {each["check"] for each in findings} >= {"sandbox", "codex", "ocr", "opencode", "disk"}
    assert (len(repodesk.model.calls), len(repodesk.telegram.calls_to("sendMessage"))) == (calls, sent)


async def test_it_says_when_privacy_mode_hides_messages_or_another_service_has_the_webhook(install):
    install.telegram.api.privacy_mode = True
    install.telegram.feed.set_webhook({"url": "https://other.example/secret-path"})
    (install.folder / ".env").write_text("GITHUB_REPO=acme/docs\n")

    done = await install.run("doctor")

    assert done.code == 1
    assert "GITHUB_REPO meant to be GITHUB_REPOS" in done.stdout
    assert f"Privacy mode hides messages, even mentions, in group {GROUP}" in done.stdout
    assert "/setprivacy" in done.stdout
    assert "other.example" in done.stdout and "secret-path" not in done.stdout
    assert not await install.sql("SELECT FROM pg_tables WHERE schemaname = 'public'")
    assert not (install.home / "secret.key").exists()

    install.telegram.group(GROUP, admins=[install.telegram.bot_id])
    assert set(failures(await doctor(install))) == {"webhook"}


async def test_each_wrong_setting_is_named_with_its_fix_in_one_run(repodesk):
    found = failures(
        await doctor(
            repodesk,
            TELEGRAM_BOT_TOKEN="123:wrong-token",
            OPENAI_API_KEY="wrong-key",
            GITHUB_REPOS="acme/missing",
            REPODESK_SECRET_KEY="not the key that was used",
            TEMPORAL_NAMESPACE="elsewhere",
            OPENCODE_ENABLED="true",
            OPENCODE_PATH="no-such-opencode",
        )
    )

    assert set(found) == {"bot", "provider", "github", "key", "temporal", "opencode"}
    assert "@BotFather" in found["bot"] and "OPENAI_API_KEY" in found["provider"]
    assert "API_PORT" in failures(await doctor(repodesk, API_PORT="many"))["settings"]


async def test_it_fails_when_no_worker_runs_or_the_database_is_newer(install):
    await install.run("migrate")
    assert set(failures(await doctor(install))) == {"workers"}
    await install.sql("UPDATE alembic_version SET version_num = '9999'")
    assert "newer release" in failures(await doctor(install))["migrations"]


async def test_what_it_cannot_read_is_skipped_and_not_called_missing(repodesk):
    only_stored = dict.fromkeys(["TELEGRAM_BOT_TOKEN", "OPENAI_API_KEY", "OPENAI_MODEL", "GITHUB_REPOS"])
    for cause, fault, unknown in (
        ("key", {"REPODESK_SECRET_KEY": "not the key that was used"}, set()),
        ("postgresql", {"DATABASE_URL": f"{repodesk.database_url}_gone"}, {"key", "opencode"}),
    ):
        findings = await doctor(repodesk, **only_stored, **fault)

        assert set(failures(findings)) == {cause}
        for check in {"bot", "provider", "github"} | unknown:
            (finding,) = [each for each in findings if each["check"] == check]
            assert finding["status"] == "skipped" and "cannot be checked" in finding["detail"]


@pytest.mark.slow
async def test_it_names_what_the_app_a_stored_token_and_a_stored_provider_lack(install):
    await install.start()
    team, api = await Team.create(install), await operator(install)
    other = await api.new_workspace()
    limited = install.github.limited_token(contents="read")
    await other.put("/github/token", {"version": 0, "token": limited})
    await other.post("/repositories", {"name": REPO})
    provider = await api.post(
        "/providers", {"name": "Spare", "base_url": install.model.base_url, "api_key": "stale"}
    )
    await other.put(
        "/models/chat", {"version": 0, "provider_id": provider["id"], "model": install.model.model}
    )
    team.app.permissions["issues"], team.installation.suspended = "read", True
    (install.home / "secret.key").chmod(0o644)

    said = "\n".join(f"{each['status']} {each['detail']} {each['fix']}" for each in await doctor(install))

    assert "failed The App lacks issues: write." in said
    assert f"failed {team.repo.full_name}: " in said and "Install or unsuspend it" in said
    assert f"failed {REPO}: the token cannot read Issues, Pull requests." in said
    assert "failed Spare refuses the key." in said
    assert "failed Other users can read the key. Run `chmod 600" in said
    assert limited not in said


@pytest.mark.slow
@pytest.mark.parametrize(
    ("standing", "check", "words"),
    [
        ({"status": "kicked"}, "group rights", "is not in group"),
        ({"status": "restricted", "can_send_messages": False}, "group rights", "may not write"),
        ({"status": "administrator", "can_manage_topics": False}, "topics", "Manage topics"),
    ],
)
async def test_it_names_the_right_that_the_bot_lacks_in_a_group(install, standing, check, words):
    install.telegram.inject("getChatMember", Answer(200, {"ok": True, "result": standing}))

    found = failures(await doctor(install, OPENCODE_ENABLED="true", OPENCODE_MAX_INSTANCES=0))

    assert words in found[check]


@pytest.mark.slow
async def test_it_notices_a_wrong_clock_and_a_home_that_cannot_be_written(install):
    async def backdate(_, response):
        response.headers["Date"] = "Mon, 01 Jan 2024 00:00:00 GMT"

    (behind := StandIn()).app.on_response_prepare.append(backdate)
    (file := install.folder / "a file").touch()
    async with behind:
        found = failures(await doctor(install, TELEGRAM_API_ROOT=behind.url, REPODESK_HOME=file / "home"))

    assert "differs from Telegram's" in found["clock"] and "set-ntp" in found["clock"]
    assert "cannot be written" in found["disk"]


def test_little_free_space_warns_and_almost_none_fails(tmp_path):
    assert [judge_space(tmp_path, free).status for free in (5, 4.9, 0.9)] == ["ok", "warning", "failed"]
