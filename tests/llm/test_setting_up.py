"""Presets, checked keys, and what `init` and `doctor` say."""

import pytest

from activities.providers.directory import endpoint_in
from activities.providers.settings import ProviderSettings
from demo.model import Quirks
from demo.standin import Answer
from infra.settings import Settings
from models.failures import Problem
from tests.admin.client import operator
from tests.budgets.teams import ask, question, set_budget
from tests.llm.teams import team_on
from tests.operations.test_doctor import doctor
from tests.operations.test_setting_up import folder  # noqa: F401
from tests.operations.test_setting_up import repodesk as command


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ([" Anthropic ", "sk-ant-1", ""], ("https://api.anthropic.com", "messages", "claude-sonnet-5-5")),
        (["claude", "deepseek", "sk-1", ""], ("https://api.deepseek.com", "chat", "deepseek-v4-pro")),
        (
            ["azure", "https://a.openai.azure.com/", "k", "d"],
            ("https://a.openai.azure.com/openai/v1", "chat", "d"),
        ),
        (["ollama", "qwen3"], ("http://localhost:11434/v1", "chat", "qwen3")),
        (["http://gpu:8000/v1/", "", "m"], ("http://gpu:8000/v1", "chat", "m")),
    ],
)
def test_init_fills_in_what_a_preset_knows(typed, expected):
    done = command("init", typed=["123:ABC", "", *typed, ""])

    settings = Settings.load()
    endpoint = endpoint_in(settings)
    assert (endpoint.base_url, endpoint.api, settings.chat_model) == expected
    assert ("OLLAMA_CONTEXT_LENGTH" in done.output) == ("ollama" in typed)


@pytest.mark.usefixtures("folder")
def test_another_programs_anthropic_key_changes_nothing_and_half_a_fallback_is_named(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-1")
    assert Settings.load().chat_model is None
    monkeypatch.setenv("OPENAI_MODEL", "claude-haiku-4-5")
    assert endpoint_in(Settings.load()).api == "messages"
    monkeypatch.setenv("OPENAI_API_KEY", "sk-2")
    assert endpoint_in(Settings.load()).api_key.get_secret_value() == "sk-2"
    monkeypatch.setenv("FALLBACK_API_KEY", "sk-3")
    with pytest.raises(Problem, match="FALLBACK_BASE_URL is not set"):
        ProviderSettings.load()


async def test_a_preset_needs_only_a_key(repodesk):
    api = await operator(repodesk)

    added = await api.post("/providers", {"preset": "anthropic", "api_key": "sk-ant-1"})

    assert (added["name"], added["api"], added["in_use"]) == ("Anthropic", "messages", False)
    assert added["suggested_model"].startswith("claude")
    for lacking, sent in (
        ("api_key", {"preset": "gemini"}),
        ("base_url", {"preset": "azure", "api_key": "k"}),
    ):
        refused = await api.send("POST", "/providers", sent)
        assert refused.status == 422 and lacking in str(refused.body)


async def test_a_provider_that_fails_its_check_is_not_saved(repodesk, provider):
    api = await operator(repodesk)
    good = {"name": "Checked", "base_url": provider.base_url, "api_key": provider.api_key, "verify": True}
    for field, wrong in (("api_key", "wrong"), ("base_url", f"{provider.url}/docs")):
        refused = await api.send("POST", "/providers", good | {field: wrong})
        assert refused.status == 422 and field in str(refused.body)
    assert "Checked" not in str(await api.items("/providers"))

    path = f"/providers/{(await api.post('/providers', good))['id']}"
    assert provider.model in str(await api.items(f"{path}/models"))
    change = {"version": 1, "api_key": "wrong", "verify": True}
    assert (await api.send("PATCH", path, change)).status == 422
    assert (await api.post(f"{path}/test", {"model": provider.model}))["ok"]
    provider.inject("models", Answer(404))
    assert (await api.post("/providers", good))["discovered_at"] is None


async def test_a_budget_that_refuses_requests_is_a_condition_until_it_is_raised(repodesk, provider):
    team = await team_on(repodesk, provider)
    await set_budget(team, per_month="0.001")
    open_ones = "SELECT detail FROM conditions WHERE workspace_id = $1 AND ended_at IS NULL"

    await ask(await team.member(), question(provider, "Too dear."))

    assert "$0.0010" in str(await repodesk.sql(open_ones, team.id))
    await set_budget(team, per_month="5")
    assert not await repodesk.sql(open_ones, team.id)


@pytest.mark.slow
async def test_doctor_accepts_claudes_key_and_says_how_to_raise_ollamas_window(install, provider):
    install.model.quirks, provider.ollama.window = Quirks(apis=("messages",)), 4096
    findings = await doctor(
        install,
        **dict.fromkeys(["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"]),
        ANTHROPIC_API_KEY=install.model.api_key,
        ANTHROPIC_MODEL=install.model.model,
        ANTHROPIC_BASE_URL=install.model.url,
        FALLBACK_MODEL=provider.model,
        FALLBACK_BASE_URL=provider.base_url,
        FALLBACK_API_KEY=provider.api_key,
    )
    claude, ollama = [
        each for each in findings if each["check"] == "provider" and each["status"] != "skipped"
    ]
    assert (claude["status"], ollama["status"]) == ("ok", "warning")
    assert "4,096" in ollama["detail"] and "OLLAMA_CONTEXT_LENGTH" in ollama["fix"]
