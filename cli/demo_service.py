"""Starts the real product in a temporary home, between stand-ins for Telegram and GitHub.

Of the user's own settings, only the model's and what a task may download or run are used.
"""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dotenv import dotenv_values
from pydantic import SecretStr

from cli.processes import whole_stack
from cli.terminal import note
from demo.github import GitHubStandIn, Repository
from demo.model import ModelStandIn
from demo.sample.story import Sample, add_sample
from demo.telegram import TelegramStandIn
from infra.embedded.supervision import free_port
from infra.environment import ENV_FILE, declared_settings
from infra.settings import ModelSettings, Settings
from models.failures import Problem

if TYPE_CHECKING:
    from cli.service import Service

VISITOR_ID, TEAMMATE_ID = 1001, 1002
GROUP_ID = -1001000000001
# Telegram makes no link of a local address, so GitHub's pages get a public name that the page leads back.
GITHUB_HOST = "https://github.example.com"
_KEPT_FOR_TASKS = ("CODING_REGISTRIES", "CODING_POLICY_NETWORK", "CODING_TOOL_PATHS")
_SCRIPTED = "scripted, not AI (set OPENAI_* for a real one)"


@dataclass(frozen=True)
class Demo:
    service: "Service"
    telegram: TelegramStandIn
    repository: Repository
    sample: Sample | None  # None with --repo
    model_label: str


@contextlib.asynccontextmanager
async def start_demo(repo: Path | None, *, pace: float, shared_token: bool) -> AsyncIterator[Demo]:
    """Runs the demo for as long as the block lasts.

    Without `shared_token` there are two members, and the caller connects the repository by the App.
    """
    if shutil.which("git") is None:
        raise Problem("RepoDesk reads code with git, which is not installed. Install it, and try again.")
    own_model = _own_model()
    async with contextlib.AsyncExitStack() as stack:
        telegram = await stack.enter_async_context(TelegramStandIn())
        github = await stack.enter_async_context(GitHubStandIn(html_host=GITHUB_HOST))
        scripted = await stack.enter_async_context(ModelStandIn(pace=pace))
        sample = None if repo else add_sample(github)
        repository = sample.repo if sample else _serve_local(github, repo or Path())
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="repodesk-demo-"))
        scripted_model = {
            "OPENAI_API_KEY": scripted.api_key,
            "OPENAI_BASE_URL": scripted.base_url,
            "OPENAI_MODEL": scripted.model,
        }
        token = {"GITHUB_TOKEN": github.token, "GITHUB_REPOS": repository.full_name}
        replace_settings = partial(
            _replace_settings,
            REPODESK_HOME=home,
            API_PORT=str(free_port()),
            TEMPORAL_UI_PORT=str(free_port()),
            TELEGRAM_BOT_TOKEN=telegram.token,
            TELEGRAM_API_ROOT=telegram.url,
            TELEGRAM_ALLOWED_USERS=str(VISITOR_ID) if shared_token else f"{VISITOR_ID},{TEAMMATE_ID}",
            TELEGRAM_CHAT_ID=str(GROUP_ID),
            GITHUB_API_URL=github.url,
            **token if shared_token else {},
            **own_model or scripted_model,
            **_own_task_settings(),
        )
        stack.enter_context(contextlib.chdir(home))  # away from any .env
        replace_settings()
        # The features' own settings are known only once they are imported, while the servers start.
        service = await stack.enter_async_context(whole_stack(Settings.load(), replace_settings))
        label = str(service.desk.settings.chat_model) if own_model else _SCRIPTED
        yield Demo(service, telegram, repository, sample, label)


def _own_model() -> dict[str, str]:
    """The user's model, as environment variables. Half a set-up is common, and no reason to refuse a demo."""
    try:
        settings = ModelSettings.load()
    except Problem as problem:
        note(f"{problem} Until then the demo uses its scripted model.")
        return {}
    if settings.chat_model is None:
        return {}
    in_shell = {
        name.upper(): value for name, value in os.environ.items() if name.upper().startswith("OPENAI_")
    }
    return in_shell | {
        name.upper(): value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        for name, value in settings
        if value is not None
    }


def _own_task_settings() -> dict[str, str]:
    in_file = {}
    with contextlib.suppress(OSError, UnicodeError):  # loading the model's settings has said so
        in_file = dotenv_values(ENV_FILE, encoding="utf-8-sig")
    given = {name.upper(): value for name, value in (in_file | os.environ).items()}
    return {name: value for name in _KEPT_FOR_TASKS if (value := given.get(name))}


def _replace_settings(**settings: str) -> None:
    """Replaces RepoDesk's environment variables, so that the demo never reaches the real installation."""
    ours = re.compile(r"(TELEGRAM|GITHUB|REPODESK|TEMPORAL|OPENCODE)_.*", re.IGNORECASE)
    declared = declared_settings()
    for name in list(os.environ):
        if ours.fullmatch(name) or name.upper() in declared:
            del os.environ[name]
    os.environ.update(settings)


def _serve_local(github: GitHubStandIn, repo: Path) -> Repository:
    path = repo.expanduser().resolve()
    name = re.sub(r"[^\w.-]+", "-", path.name.removesuffix(".git"), flags=re.ASCII).strip("-.")
    try:
        return github.serve_local(f"local/{name or 'repository'}", path)
    except ValueError:
        raise Problem(f"--repo should be a git repository with a commit, and {path} is not.") from None
