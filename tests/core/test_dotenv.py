import os

import pytest

from infra.environment import lines_without_effect
from infra.settings import Settings
from tests.install import clean_environment


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in set(os.environ) - set(clean_environment()):
        monkeypatch.delenv(name)
    return (tmp_path / ".env").write_text


@pytest.mark.parametrize(
    "typed", ["“small-1”", "‘small-1’", "small-1\u200b", "\u00a0'small-1'", "small-1 # cheap"]
)
def test_a_value_pasted_from_a_page_or_a_chat_reads_like_a_clean_one(save, typed):
    save(f"OPENAI_API_KEY=key\nOPENAI_MODEL={typed}\n")

    assert Settings.load().openai_model == "small-1"


def test_a_folder_and_an_address_mean_what_they_would_in_a_shell_and_the_panel(save, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    save("REPODESK_HOME=$HOME/data\nOPENAI_BASE_URL=https://models.example.com/v1/chat/completions/\n")

    settings = Settings.load()

    assert settings.repodesk_home == tmp_path / "data"
    assert settings.openai_base_url == "https://models.example.com/v1"


def test_a_misspelt_or_overridden_line_is_named_and_another_programs_is_not(save):
    save("GITHUB_TOKEN=hunter2\n\nTELEGRAM_TOKEN=1:a\nPOSTGRES_PASSWORD=x\nGITLAB_TOKEN=x\nGITHUB_TOKEN=\n")

    assert lines_without_effect() == [
        "Line 1 of .env has no effect: line 6 sets GITHUB_TOKEN again.",
        "Line 3 of .env has no effect: is TELEGRAM_TOKEN meant to be TELEGRAM_BOT_TOKEN?",
    ]


def test_a_variable_that_is_not_set_is_pointed_out_without_showing_the_value(save):
    save(
        "key=k\nOPENAI_API_KEY=${key}\nOPENAI_MODEL=${SMALL:-small-1}\nGITHUB_TOKEN=hunter${2}\nOTHER=${X}\n"
    )

    assert lines_without_effect() == [
        "Line 4 of .env has a ${…} that names no variable, so GITHUB_TOKEN is read without it."
    ]
