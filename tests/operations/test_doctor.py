import json

from tests.install import GROUP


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
