"""How Codex is started: inside the sandbox, with the proxy as its only provider and no retries of its own."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from infra.codex.proxy import ModelProxy
from infra.sandbox.jobs import DOOR_URL, Job, Limits, Mount
from infra.sandbox.sandbox import Sandbox
from models.failures import Problem

_KEY = "REPODESK_TASK_KEY"
_PROGRAMS, _STATE = "/opt/codex", "/codex"
# What Codex assumes of any model. A smaller one compacts at 60%, which leaves room for one more long result,
# for the reply, and for the caution with which a reservation judges the prompt's size.
_USUAL_WINDOW = 272_000
_FEATURES_OFF = (
    *("apps", "plugins", "hooks", "goals", "multi_agent", "image_generation", "tool_suggest", "sleep_tool"),
    *(
        "shell_snapshot",
        "unbounded_connection_retries",
        "enable_request_compression",
        "api_key_model_discovery",
    ),
)
_SETTINGS: dict[str, object] = {
    "model_provider": "repodesk",
    "model_providers.repodesk.name": "RepoDesk",
    "model_providers.repodesk.base_url": f"{DOOR_URL}/v1",
    "model_providers.repodesk.env_key": _KEY,
    "model_providers.repodesk.wire_api": "responses",
    "model_providers.repodesk.request_max_retries": 0,
    "model_providers.repodesk.stream_max_retries": 0,
    "model_providers.repodesk.stream_idle_timeout_ms": 3_600_000,
    # Codex's own sandbox is not the boundary, and cannot start inside one that forbids new namespaces.
    "sandbox_mode": "danger-full-access",
    "approval_policy": "never",
    "allow_login_shell": False,
    "shell_environment_policy.exclude": [_KEY],
    "web_search": "disabled",
    "analytics.enabled": False,
    "check_for_update_on_startup": False,
    "skills.bundled.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    **{f"features.{name}": False for name in _FEATURES_OFF},
}


@dataclass(frozen=True)
class CodexOptions:
    model: str
    instructions: str
    mounts: Sequence[Mount]
    cwd: str
    state: Path  # where Codex keeps its session
    limits: Limits = field(default_factory=Limits)
    thread_id: str | None = None  # the session to go on with, if it still exists
    may_ask: bool = False
    thinking: str | None = None
    context_window: int | None = None


def codex_programs() -> Path:
    try:
        from codex_cli_bin import bundled_package_dir  # type: ignore[import-untyped]
    except ImportError:
        raise Problem(
            "Codex is not installed. Install RepoDesk with its codex extra: repodesk[codex]."
        ) from None
    return Path(bundled_package_dir())


async def probe_codex(sandbox: Sandbox) -> None:
    """Raises `Problem`, with the fix, unless Codex can run in this sandbox."""
    programs = codex_programs()
    await sandbox.probe()
    if not (await sandbox.run(Job([f"{_PROGRAMS}/bin/codex", "--version"], [Mount(programs, _PROGRAMS)]))).ok:
        raise Problem("Codex does not start in the sandbox. Make its installed files readable by every user.")


def codex_job(assignment: CodexOptions, proxy: ModelProxy) -> Job:
    settings = _SETTINGS | {"model": assignment.model}
    if assignment.thinking:
        settings["model_reasoning_effort"] = assignment.thinking
    if window := assignment.context_window:
        settings["model_context_window"] = min(window, _USUAL_WINDOW)
        settings["model_auto_compact_token_limit"] = min(window * 3 // 5, _USUAL_WINDOW * 9 // 10)
    flags = [f"--config={name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()]
    return Job(
        [f"{_PROGRAMS}/bin/codex", *flags, "app-server"],
        [
            *assignment.mounts,
            Mount(codex_programs(), _PROGRAMS),
            Mount(assignment.state, _STATE, writable=True),
        ],
        cwd=assignment.cwd,
        env={"CODEX_HOME": _STATE, _KEY: proxy.key},
        limits=assignment.limits,
        door=proxy.door,
    )
