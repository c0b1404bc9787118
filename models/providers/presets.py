"""The providers that RepoDesk knows by name, so that adding one takes only a key."""

from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import urlsplit


class Preset(StrEnum):
    OPENAI = "openai"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    OPENROUTER = "openrouter"
    DEEPSEEK = "deepseek"
    AZURE = "azure"
    OLLAMA = "ollama"
    OTHER = "other"


@dataclass(frozen=True)
class KnownProvider:
    name: str
    base_url: str | None = None  # None: each account has its own
    model: str | None = None  # a good one to start with
    needs_key: bool = True


PRESETS = {
    Preset.OPENAI: KnownProvider("OpenAI", "https://api.openai.com/v1", "gpt-5.5"),
    Preset.ANTHROPIC: KnownProvider("Anthropic", "https://api.anthropic.com", "claude-sonnet-5-5"),
    Preset.GEMINI: KnownProvider(
        "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-3.8-flash"
    ),
    Preset.OPENROUTER: KnownProvider(
        "OpenRouter", "https://openrouter.ai/api/v1", "anthropic/claude-sonnet-5.5"
    ),
    Preset.DEEPSEEK: KnownProvider("DeepSeek", "https://api.deepseek.com", "deepseek-v4-pro"),
    Preset.AZURE: KnownProvider("Azure OpenAI"),
    Preset.OLLAMA: KnownProvider("Ollama", "http://localhost:11434/v1", needs_key=False),
    Preset.OTHER: KnownProvider("Other", needs_key=False),
}
_BY_HOST = {urlsplit(known.base_url).netloc: preset for preset, known in PRESETS.items() if known.base_url}
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".ai.azure.com")


def preset_at(base_url: str) -> Preset:
    host = urlsplit(base_url).netloc
    return Preset.AZURE if host.endswith(_AZURE_HOSTS) else _BY_HOST.get(host, Preset.OTHER)


def is_hosted(base_url: str) -> bool:
    return PRESETS[preset_at(base_url)].needs_key


def with_api_path(base_url: str) -> str:
    """Azure's portal shows a resource's address without the path of its API."""
    parts = urlsplit(base_url)
    is_bare = preset_at(base_url) is Preset.AZURE and not parts.path.strip("/")
    return parts._replace(path="/openai/v1").geturl() if is_bare else base_url
