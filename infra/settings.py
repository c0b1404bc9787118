"""The settings that every process shares. A feature's own are declared beside it."""

import os
import re
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from platformdirs import user_data_path
from pydantic import AfterValidator, Field, SecretStr, model_validator

from infra.disk import MB
from infra.environment import AnyCase, FromEnvironment, Listed, Url
from models.failures import Problem
from models.github.types import repository_name
from models.providers.completions import ModelApi
from models.telegram.proxies import proxy_url

OPENAI_URL = "https://api.openai.com/v1"
TELEGRAM_URL = "https://api.telegram.org"


def _matching(pattern: str) -> AfterValidator:
    def check(secret: SecretStr) -> SecretStr:
        if not re.fullmatch(pattern, secret.get_secret_value()):
            raise ValueError
        return secret

    return AfterValidator(check)


Key = Annotated[SecretStr, _matching(r"[!-~]+")]
Port = Annotated[int, Field(ge=1, le=65535)]
Place = Annotated[Path, AfterValidator(lambda path: Path(os.path.expandvars(path)).expanduser().resolve())]
ProxyUrl = Annotated[SecretStr, AfterValidator(lambda url: SecretStr(proxy_url(url.get_secret_value())))]
# Providers' documentation often shows the address of one route.
ApiRoot = Annotated[
    Url, AfterValidator(lambda url: re.sub(r"/(chat/completions|responses|messages|models)$", "", url))
]


class StorageSettings(FromEnvironment):
    """All that a command needs in order to find an installation's data."""

    repodesk_home: Place = Field(
        default_factory=lambda: user_data_path("repodesk"), description="the folder that holds all state"
    )
    repodesk_secret_key: Annotated[SecretStr, _matching(r".{16,}")] | None = Field(
        None, description="16 or more random characters; they encrypt what RepoDesk stores"
    )
    database_url: Annotated[SecretStr, _matching(r"postgres(ql)?(\+asyncpg)?://.+")] | None = Field(
        None, description="an address like postgresql://user:password@host:5432/repodesk"
    )
    temporal_address: Annotated[str, Field(pattern=r"^[^\s/]+:\d{1,5}$")] | None = Field(
        None, description="a host and port, like localhost:7233"
    )
    temporal_namespace: str = Field("default", description="the name of a Temporal namespace")
    temporal_task_queue: str = Field("repodesk", description="the prefix of this installation's task queues")
    temporal_api_key: Key | None = Field(None, description="a Temporal Cloud API key")
    temporal_tls: bool = Field(False, description="true or false; an API key or a certificate implies true")
    temporal_tls_cert: Place | None = Field(None, description="the path of a client certificate in PEM")
    temporal_tls_key: Place | None = Field(None, description="the path of that certificate's key in PEM")
    temporal_ui_port: Port = Field(8233, description="a port number for the embedded Temporal's web UI")
    temporal_ui_url: Url | None = Field(None, description="the http(s) address of your Temporal's web UI")

    @property
    def temporal_ui(self) -> str | None:
        embedded = None if self.temporal_address else f"http://127.0.0.1:{self.temporal_ui_port}"
        return self.temporal_ui_url or embedded


class ModelSettings(FromEnvironment):
    openai_api_key: Key | None = Field(None, description="the model provider's key, without spaces")
    openai_base_url: ApiRoot = Field(
        OPENAI_URL, description="the http(s) address of an OpenAI-compatible API"
    )
    openai_model: str | None = Field(None, description="a model's id at that provider")
    openai_api: AnyCase[ModelApi] | None = Field(
        None, description="chat, responses or messages; unset means the provider's usual one"
    )
    anthropic_api_key: SecretStr | None = Field(
        None, description="a key for Claude, used if OPENAI_API_KEY is not set"
    )
    anthropic_model: str | None = Field(None, description="a Claude model's id, like claude-sonnet-5-5")
    anthropic_base_url: ApiRoot = Field(
        "https://api.anthropic.com", description="the http(s) address of a Messages API"
    )

    @property
    def uses_anthropic(self) -> bool:
        """Whether the ANTHROPIC_* settings choose the provider.

        Other programs read ANTHROPIC_API_KEY too, so it counts only if OPENAI_* name no provider.
        """
        has_own_provider = self.openai_api_key or self.openai_base_url != OPENAI_URL
        if self.anthropic_api_key is None or (self.openai_model and has_own_provider):
            return False
        return bool(self.anthropic_model or self.openai_model)

    @property
    def chat_model(self) -> str | None:
        return (self.anthropic_model if self.uses_anthropic else None) or self.openai_model

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        if self.uses_anthropic:
            return self
        if self.openai_api_key and not self.openai_model:
            raise ValueError("OPENAI_MODEL is not set. It should name the model that OPENAI_API_KEY is for.")
        if self.openai_model and not self.openai_api_key and self.openai_base_url == OPENAI_URL:
            raise ValueError("OPENAI_API_KEY is not set. It should be the key for OPENAI_MODEL's provider.")
        return self


class AddressSettings(FromEnvironment):
    api_host: str = Field("127.0.0.1", description="the address that the API listens on")
    api_port: Port = Field(4200, description="a port number for the API")
    public_url: Url | None = Field(None, description="the HTTPS address that a proxy gives RepoDesk")

    @property
    def base_url(self) -> str:
        """Where a browser finds this installation."""
        host = "127.0.0.1" if self.api_host in ("0.0.0.0", "::") else self.api_host
        return self.public_url or f"http://{f'[{host}]' if ':' in host else host}:{self.api_port}"


class Settings(StorageSettings, AddressSettings, ModelSettings):
    telegram_bot_token: Annotated[SecretStr, _matching(r"\d+:[\w-]+")] | None = Field(
        None, description="the token that @BotFather gave you, like 123456:ABC-DEF"
    )
    telegram_allowed_users: Listed[Annotated[int, Field(gt=0, lt=2**63)]] = Field(
        (), description="numeric Telegram user ids separated by commas, the owner's first"
    )
    telegram_chat_id: Annotated[int, Field(lt=0, gt=-(2**63))] | None = Field(
        None, description="a group's id, which is negative, like -1001234567890"
    )
    telegram_api_root: Url | None = Field(None, description="the http(s) address of a Bot API server")
    telegram_proxy: ProxyUrl | None = Field(
        None, description="an HTTP or SOCKS5 proxy, like socks5://user:password@host:1080"
    )

    github_token: Key | None = Field(None, description="a GitHub token, without spaces")
    github_repos: Listed[Annotated[str, AfterValidator(repository_name)]] = Field(
        (), description="repositories as owner/name or their addresses, separated by commas"
    )
    github_api_url: Url = Field("https://api.github.com", description="the http(s) address of GitHub's API")

    run_timeout_seconds: int = Field(300, ge=1, le=1800, description="a whole number from 1 to 1800")
    min_free_disk_mb: int = Field(
        500, ge=0, description="the free megabytes under which clones and tasks are refused, or 0 for never"
    )
    mirror_max_mb: int = Field(
        5000, ge=1, description="the most megabytes that one repository's copy may take"
    )

    @property
    def min_free_disk(self) -> int:
        """In bytes."""
        return self.min_free_disk_mb * MB

    @property
    def bot_proxy(self) -> str | None:
        """TELEGRAM_PROXY, or else HTTPS_PROXY unless NO_PROXY exempts Telegram."""
        if self.telegram_proxy:
            return self.telegram_proxy.get_secret_value()
        root = urlsplit(self.telegram_api_root or TELEGRAM_URL)
        if root.scheme != "https" or not (general := getproxies().get("https")) or proxy_bypass(root.netloc):
            return None
        try:
            return proxy_url(general.strip())
        except ValueError:
            raise Problem(
                "HTTPS_PROXY is not a plain HTTP or SOCKS5 proxy, so Telegram cannot be reached through it. "
                f"Set TELEGRAM_PROXY, or add {root.hostname} to NO_PROXY."
            ) from None

    @model_validator(mode="after")
    def _check_github(self) -> Self:
        if self.github_repos and not self.github_token:
            raise ValueError("GITHUB_TOKEN is not set. It should be a token that can read GITHUB_REPOS.")
        return self
