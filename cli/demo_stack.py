"""The real stack in a temporary home. Of the user's own settings, only the model's are used."""

import asyncio
import contextlib
import os
import re
import shutil
import tempfile
import webbrowser
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import SecretStr

from cli.processes import whole_stack
from cli.terminal import note, run, say
from demo.github import GitHubStandIn
from demo.model import ModelStandIn
from demo.page import ChatPage
from demo.telegram import Message, TelegramStandIn
from infra.embedded.supervision import free_port
from infra.environment import declared_settings
from infra.logs import configure_logs
from infra.settings import ModelSettings, Settings
from models.failures import Problem

if TYPE_CHECKING:
    from cli.service import Service

_VISITOR = 1001
_GROUP = -1001000000001
# Telegram makes no link of a local address, so GitHub's pages get a public name that the page leads back.
_GITHUB_HOST = "https://github.example.com"
_OWN_SOURCE = ("cli", "api", "workflows", "activities", "infra", "models")
_ISSUE = "Open an issue: add a section on troubleshooting to the README"
_TASK = "Add a note on how to run the tests"
_OWN_QUESTIONS = ("Where is check_access defined?", "How does link_citations work?")


@dataclass(frozen=True)
class _Demo:
    service: "Service"
    telegram: TelegramStandIn
    github: GitHubStandIn
    repository: str
    model_label: str


def chat(repo: Path | None, *, open_browser: bool) -> None:
    configure_logs(quiet=True)
    run(_chat(repo, open_browser), until_stopped=True)


def ask(repo: Path | None, question: str) -> bool:
    """Whether the question got an answer, and not a notice."""
    if not question.strip():
        raise Problem('--ask needs a question, like --ask "What is this repository?"')
    configure_logs(quiet=True)
    return run(_ask(repo, question))


async def _chat(repo: Path | None, open_browser: bool) -> None:
    async with _start(repo, pace=0.02) as demo:
        from cli.demo_login import serve_demo_login  # it needs the product, which has been imported by now

        page = ChatPage(
            demo.telegram,
            _VISITOR,
            group_id=_GROUP,
            model_label=demo.model_label,
            repository=demo.repository,
            suggestions=["What is this repository?", *(() if repo else _OWN_QUESTIONS), _ISSUE, _TASK],
            aliases={_GITHUB_HOST: demo.github.url},
        )
        async with page, serve_demo_login(demo.service.desk) as panel:
            say("\n".join([f"Chat:         {page.url}", f"Panel:        {panel}", *demo.service.addresses]))
            say("The demo is ready. Ctrl-C stops it and deletes its data.")
            if open_browser:
                await asyncio.to_thread(webbrowser.open, page.url)
            await asyncio.Event().wait()


async def _ask(repo: Path | None, question: str) -> bool:
    from infra.db.workload import has_failed_runs, is_quiet

    async with _start(repo, pace=0) as demo:
        note(f"Asking about {demo.repository}. Model: {demo.model_label}.")
        note("Its links are to the stand-in for GitHub, and open only from the chat page.")
        visitor = demo.telegram.private(_VISITOR)
        visitor.paste(question)
        await demo.telegram.until(lambda: visitor.bot_messages, timeout=None)
        while True:
            async with demo.service.desk.db.transaction() as tx:
                if await is_quiet(tx):
                    say("\n\n".join(map(_as_text, visitor.bot_messages)))
                    return not await has_failed_runs(tx)
            await asyncio.sleep(0.1)


@contextlib.asynccontextmanager
async def _start(repo: Path | None, *, pace: float) -> AsyncIterator[_Demo]:
    own_model = _own_model()
    async with contextlib.AsyncExitStack() as stack:
        telegram = await stack.enter_async_context(TelegramStandIn())
        github = await stack.enter_async_context(GitHubStandIn(html_host=_GITHUB_HOST))
        scripted = await stack.enter_async_context(ModelStandIn(pace=pace))
        repository = _connect(github, repo)
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="repodesk-demo-"))
        stack.enter_context(contextlib.chdir(home))  # away from any .env
        scripted_model = {
            "OPENAI_API_KEY": scripted.api_key,
            "OPENAI_BASE_URL": scripted.base_url,
            "OPENAI_MODEL": scripted.model,
        }
        replace_settings = partial(
            _replace_settings,
            REPODESK_HOME=home,
            API_PORT=str(free_port()),
            TEMPORAL_UI_PORT=str(free_port()),
            TELEGRAM_BOT_TOKEN=telegram.token,
            TELEGRAM_API_ROOT=telegram.url,
            TELEGRAM_ALLOWED_USERS=str(_VISITOR),
            TELEGRAM_CHAT_ID=str(_GROUP),
            GITHUB_TOKEN=github.token,
            GITHUB_API_URL=github.url,
            GITHUB_REPOS=repository,
            **own_model or scripted_model,
        )
        replace_settings()
        # The features' own settings are known only once they are imported, while the servers start.
        service = await stack.enter_async_context(whole_stack(Settings.load(), replace_settings))
        label = (
            str(service.desk.settings.chat_model)
            if own_model
            else "scripted, not AI (set OPENAI_* for a real one)"
        )
        yield _Demo(service, telegram, github, repository, label)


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


def _replace_settings(**settings: str) -> None:
    """So that the demo can never reach the real bot, database or repositories."""
    ours = re.compile(r"(TELEGRAM|GITHUB|REPODESK|TEMPORAL|OPENCODE)_.*", re.IGNORECASE)
    declared = declared_settings()
    for name in list(os.environ):
        if ours.fullmatch(name) or name.upper() in declared:
            del os.environ[name]
    os.environ.update(settings)


def _connect(github: GitHubStandIn, repo: Path | None) -> str:
    if shutil.which("git") is None:
        raise Problem("RepoDesk reads code with git, which is not installed. Install it, and try again.")
    if repo is None:
        return github.add_repository("repodesk/repodesk", files=_own_source()).full_name
    path = repo.expanduser().resolve()
    name = re.sub(r"[^\w.-]+", "-", path.name.removesuffix(".git"), flags=re.ASCII).strip("-.")
    try:
        return github.serve_local(f"local/{name or 'repository'}", path).full_name
    except ValueError:
        raise Problem(f"--repo should be a git repository with a commit, and {path} is not.") from None


def _own_source() -> dict[str, str]:
    root = Path(__file__).parents[1]
    paths = [path for folder in _OWN_SOURCE for path in (root / folder).rglob("*.py")]
    files = {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in paths}
    return files | {"README.md": metadata("repodesk")["Description"]}


def _as_text(message: Message) -> str:
    text = message.file.content.decode() if message.file else message.text
    buttons = " ".join(f"[{label}]" for label in message.buttons)
    links = "\n".join(dict.fromkeys(message.links))
    return "\n\n".join(filter(None, [text, buttons, links]))
