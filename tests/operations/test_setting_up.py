import os
import shlex
import stat
import subprocess

import pytest
from typer.testing import CliRunner

from cli.main import build
from infra.settings import Settings
from tests.install import clean_environment


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in set(os.environ) - set(clean_environment()):
        monkeypatch.delenv(name)
    (folder := tmp_path / "my 100% bot").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("REPODESK_HOME", str(folder / "home"))
    return folder


def repodesk(*arguments, typed=()):
    return CliRunner().invoke(build(), arguments, input="".join(f"{line}\n" for line in typed))


def test_init_asks_again_after_a_wrong_answer_and_writes_what_serve_reads(folder):
    typed = ["nonsense", ' "123:ABC-def" ', "@me", "7, 8", "", "sk-a'b#c\\d", "small"]
    typed += ["https://github.com/Acme/Shop/", "ghp_x"]

    done = repodesk("init", typed=typed)

    settings = Settings.load()
    assert done.output.count("That should be") == 2
    assert settings.telegram_bot_token.get_secret_value() == "123:ABC-def"
    assert settings.openai_api_key.get_secret_value() == "sk-a'b#c\\d"
    assert (settings.telegram_allowed_users, settings.github_repos) == ((7, 8), ("Acme/Shop",))
    assert stat.S_IMODE((folder / ".env").stat().st_mode) == 0o600
    assert "already exists" in str(repodesk("init", typed=typed).exception)


def test_an_interrupted_init_writes_nothing(folder):
    assert repodesk("init", typed=["123:ABC"]).exit_code == 1
    assert not (folder / ".env").exists()


@pytest.mark.parametrize(
    "command", ["pause", "resume", "key rotate", "key reset --yes", "operator disable admin"]
)
def test_a_command_that_is_run_away_from_its_installation_makes_no_new_one(folder, command):
    done = repodesk(*command.split())

    assert f"There is no installation in {folder / 'home'}" in str(done.exception)
    assert done.output == "" and not (folder / "home").exists()


def test_the_service_is_a_unit_without_secrets_and_removing_it_keeps_the_data(folder, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "123:hush-hush")
    monkeypatch.setenv("API_KEY", "hush")
    monkeypatch.setenv("CODING_MINUTES", "5")
    monkeypatch.setenv("XDG_DATA_HOME", "/srv/data")
    unit, data = folder.parent / "config/systemd/user/repodesk.service", folder / "home"
    data.mkdir()

    said = repodesk("service", "install").output

    assert "loginctl enable-linger" in said
    assert "Put in .env: API_KEY, CODING_MINUTES, TELEGRAM_BOT_TOKEN." in said
    values = dict(line.split("=", 1) for line in unit.read_text().splitlines() if "=" in line)
    assert values["WorkingDirectory"].endswith("my 100%% bot") and "hush" not in unit.read_text()
    assert "XDG_DATA_HOME=/srv/data" in shlex.split(values["Environment"])
    started = subprocess.run([*shlex.split(values["ExecStart"]), "--help"], capture_output=True, text=True)
    assert "Run the bot" in started.stdout
    assert str(data) in repodesk("service", "uninstall").output
    assert data.exists() and not unit.exists()

    unit.write_text("[Service]\n")
    assert "not written by RepoDesk" in str(repodesk("service", "install").exception)
