"""OpenCode's settings. The names and defaults are those of the opencode-telegram bot."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SecretStr, model_validator
from pydantic_settings import NoDecode, SettingsConfigDict

from infra.environment import AnyCase, FromEnvironment, Listed
from infra.settings import Place, Port

_MILLISECONDS = "a number of milliseconds"
PERMISSION_KINDS = frozenset(
    {"read", "glob", "grep", "list", "lsp", "edit", "bash", "task", "skill", "todoread", "todowrite"}
    | {"webfetch", "websearch", "codesearch", "external_directory", "doom_loop"}
)


def _paths(value: object) -> object:
    """Splits a list of paths at commas only, since a path can hold spaces."""
    return (
        [path for each in value.split(",") if (path := each.strip(" \"'"))]
        if isinstance(value, str)
        else value
    )


class OpenCodeSettings(FromEnvironment):
    model_config = SettingsConfigDict(env_ignore_empty=False)

    opencode_enabled: bool | None = Field(
        None, description="true or false; unset means true when there is a TELEGRAM_CHAT_ID and no model"
    )
    opencode_auto_topics: bool | None = Field(
        None, description="true or false; unset means true when the assistant has no model"
    )
    handle_general_topic: bool = Field(True, description="true or false")
    project_base_path: Place = Field(Path("~/oc-bot"), description="the folder that /new makes projects in")
    auto_create_project_dirs: bool = Field(True, description="true or false")
    opencode_link_roots: Annotated[tuple[Place, ...], NoDecode, BeforeValidator(_paths)] = Field(
        (Path("~"),), description="the folders that /link may choose from, separated by commas"
    )
    opencode_path: str = Field("opencode", description="the name or path of the OpenCode program")
    opencode_max_instances: int = Field(10, ge=0, description="a whole number; 0 runs none on this machine")
    opencode_port_start: Port = Field(4100, description="the first port number for instances")
    opencode_port_pool_size: int = Field(100, ge=1, description="a number of ports, 1 or more")
    opencode_idle_timeout_ms: int = Field(1_800_000, ge=1, description=_MILLISECONDS)
    opencode_health_check_interval_ms: int = Field(30_000, ge=1, description=_MILLISECONDS)
    opencode_startup_timeout_ms: int = Field(60_000, ge=1, description=_MILLISECONDS)
    opencode_burst_window_ms: int = Field(
        0, ge=0, le=3_600_000, description=f"{_MILLISECONDS}, an hour at most"
    )
    opencode_server_password: SecretStr | None = Field(
        None, description="the password of the OpenCode servers that you start yourself"
    )
    opencode_host_name: Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")] | None = Field(
        None, description="a name for this machine, of letters, digits, dots and dashes"
    )
    opencode_host_users: Listed[Annotated[int, Field(gt=0)]] = Field(
        (), description="the Telegram user ids whose machine this is, separated by commas"
    )
    permissions_auto_allow: Listed[AnyCase[str]] = Field(
        ("read", "glob", "grep", "list", "lsp"), description="kinds of permission, separated by commas"
    )
    api_key: SecretStr | None = Field(None, description="the key that the registration API requires")

    @model_validator(mode="before")
    @classmethod
    def _empty_allows_nothing(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Reads an empty PERMISSIONS_AUTO_ALLOW as nothing allowed, not as the more permissive default."""
        given = values.get("permissions_auto_allow")
        return (
            values | {"permissions_auto_allow": ()}
            if isinstance(given, str) and not given.strip(" \t\r\"'")
            else values
        )

    @property
    def ports(self) -> range:
        return range(
            self.opencode_port_start, min(self.opencode_port_start + self.opencode_port_pool_size, 2**16)
        )

    def allows_automatically(self, kind: str) -> bool:
        return kind.lower() in PERMISSION_KINDS and kind.lower() in self.permissions_auto_allow
