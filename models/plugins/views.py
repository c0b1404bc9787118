"""What operators send and see about plugins. Their arguments, environment and headers are never shown."""

import shlex
from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from pydantic import BeforeValidator, Field, HttpUrl, model_validator
from pydantic.config import JsonDict

from models.plugins.mcp import HttpServer, OfferedTool, Server, StdioServer
from models.resources import Change, Input, View

Name = Annotated[
    str,
    BeforeValidator(lambda name: name.strip().lower() if isinstance(name, str) else name),
    Field(pattern=r"^[a-z][a-z0-9-]{0,23}$", description="Lower-case letters, digits and hyphens."),
]
Timeout = Annotated[float, Field(ge=1, le=300, description="For one call, with the plugin's start-up.")]
_Text = Annotated[str, Field(max_length=8000, pattern=r"^[^\x00]*$")]
_Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,99}$")]
_Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")]
_HeaderValue = Annotated[str, Field(max_length=8000, pattern=r"^[ -~]*$")]
_Command = Annotated[
    list[_Text],
    Field(min_length=1, max_length=100),
    BeforeValidator(lambda command: shlex.split(command) if isinstance(command, str) else command),
]
_SECRET: JsonDict = {"writeOnly": True}


class ServerInput(Input):
    command: _Command | None = Field(None, description="A program and its arguments, run without a shell.")
    env: dict[_Variable, _Text] = Field(default_factory=dict, max_length=100, json_schema_extra=_SECRET)
    url: HttpUrl | None = Field(None, description="A streamable HTTP endpoint.")
    headers: dict[_Header, _HeaderValue] = Field(
        default_factory=dict, max_length=100, json_schema_extra=_SECRET
    )

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        stdio = self.command and self.command[0] and not (self.url or self.headers)
        if not stdio and not (self.url and not (self.command or self.env)):
            raise ValueError("give either a command, with its environment, or a URL, with its headers")
        return self

    @property
    def server(self) -> Server:
        if self.command:
            return StdioServer(command=tuple(self.command), env=self.env)
        return HttpServer(url=str(self.url), headers=self.headers)

    @property
    def location(self) -> str:
        return (
            f"{self.url.scheme}://{self.url.host}:{self.url.port}" if self.url else (self.command or [""])[0]
        )


class NewPlugin(Input):
    name: Name
    server: ServerInput
    timeout_seconds: Timeout = 30


class PluginChange(Change):
    server: ServerInput | None = Field(None, description="Replaces it whole, secrets included.")
    timeout_seconds: Timeout | None = None


class PluginView(View):
    id: UUID
    version: int
    name: str
    location: str
    timeout_seconds: float
    revision: str | None = Field(description="Names the list in `tools`. Null until they are discovered.")
    tools: tuple[OfferedTool, ...]
    changed: bool = Field(description="A call found other tools. None is offered until they are discovered.")


class NewPluginGrant(Input):
    plugin_id: UUID
    revision: str = Field(max_length=64, description="The revision of the tool list that you reviewed.")
    tool: str = Field(max_length=200)
    read_only: bool = Field(False, description="You vouch that it changes nothing, so it needs no approval.")


class PluginGrantView(View):
    id: UUID
    created_at: datetime
    plugin_id: UUID
    plugin: str
    tool: str
    revision: str
    read_only: bool
    in_force: bool
