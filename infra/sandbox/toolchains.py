"""Fetches a policy's tools and services, and sets the variables that they need."""

from collections.abc import Sequence

from infra.embedded.programs import Report, fetch_programs
from infra.sandbox.jobs import HOME, Toolchain
from models.coding.toolchains import SERVICES, in_path_order

_ALWAYS = {
    "NPM_CONFIG_PREFIX": f"{HOME}/.local",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "POETRY_VIRTUALENVS_PATH": f"{HOME}/venvs",
    "UV_LINK_MODE": "copy",  # the home and the checkout are different mounts
}
_BY_TOOL = {
    "python": {"UV_PYTHON": "{prefix}/bin/python"},
    "node": {"npm_config_nodedir": "{prefix}"},  # native modules would download its headers
    "java": {"JAVA_HOME": "{prefix}/lib/jvm"},
    "postgresql": {"PGHOST": "127.0.0.1", "PGUSER": "postgres"},
    "redis": {"REDIS_URL": "redis://127.0.0.1:6379"},
}


async def fetch_toolchain(tools: Sequence[str], variables: Sequence[str], report: Report) -> Toolchain:
    """Fetches what this machine does not have yet. Raises `Problem` for a version that is not packaged."""
    folders, env, wanted = [], dict(_ALWAYS), in_path_order(tools)
    for tool in wanted:
        folders.append(prefix := await fetch_programs(tool.name, tool.packages, report))
        env |= {name: value.format(prefix=prefix) for name, value in _BY_TOOL.get(tool.name, {}).items()}
    env |= {name: value for name, _, value in (line.partition("=") for line in variables)}
    return Toolchain(folders, [tool.name for tool in wanted if tool.name in SERVICES], env)
