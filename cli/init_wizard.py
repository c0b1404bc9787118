"""The `repodesk init` wizard. Each answer is checked as `serve` would check it; no file is overwritten."""

import sys
from contextlib import suppress
from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from activities.providers.texts import RAISE_WINDOW
from cli.terminal import say
from infra.environment import ENV_FILE
from infra.settings import ApiRoot, Settings
from models.failures import Problem
from models.providers.presets import PRESETS, Preset, preset_at


def run_wizard() -> None:
    if ENV_FILE.exists():
        raise Problem(f"{ENV_FILE} already exists. Edit it, or move it away and run this again.")
    answers: dict[str, str] = {}

    def ask(name: str, question: str, default: str | None = None, *, secret: bool = False) -> str:
        answers[name] = _ask(name, question, default, secret)
        return answers[name]

    ask("telegram_bot_token", "The bot's token, from @BotFather's /newbot", secret=True)
    ask(
        "telegram_allowed_users",
        "Telegram user ids, the owner's first (empty: the bot will tell you yours)",
        "",
    )
    preset, address = _ask_provider()
    known = PRESETS[preset]
    prefix = "anthropic" if preset is Preset.ANTHROPIC else "openai"
    if address or known.base_url:
        answers[f"{prefix}_base_url"] = address or known.base_url or ""
    else:
        example = "https://NAME.openai.azure.com" if preset is Preset.AZURE else "https://HOST/v1"
        ask("openai_base_url", f"Its address, like {example}")
    if preset is not Preset.OLLAMA:
        ask(f"{prefix}_api_key", "Its key", None if known.needs_key else "", secret=True)
    ask(
        f"{prefix}_model",
        "The deployment's name" if preset is Preset.AZURE else "The model's id",
        known.model,
    )
    if preset is Preset.OLLAMA:
        say(f"Ollama gives a model only 4,096 tokens on most machines. {RAISE_WINDOW}")
    if ask("github_repos", "GitHub repositories, as owner/name (empty: none yet)", ""):
        ask("github_token", "A GitHub token that can read them", secret=True)
    _write(answers)
    say(f"Wrote {ENV_FILE.resolve()}. Check it with `repodesk doctor`, then run `repodesk serve` here.")


def _ask_provider() -> tuple[Preset, str | None]:
    """A preset, with its address if the person typed one in place of a name."""
    while True:
        typed = typer.prompt(f"The model provider ({', '.join(Preset)}), or its address", Preset.OPENAI.value)
        answer = str(typed).strip().strip("\"'").strip()
        with suppress(ValueError):
            return Preset(answer.lower()), None
        with suppress(ValidationError):
            if answer and "${" not in answer:
                address = TypeAdapter[str](ApiRoot).validate_python(answer)
                return preset_at(address), address
        say("That should be one of those names, or an http(s) address.")


def _ask(name: str, question: str, default: str | None, secret: bool) -> str:
    """An empty `default` makes the answer optional."""
    field = Settings.model_fields[name]
    shape: TypeAdapter[object] = TypeAdapter(Annotated[field.annotation, *field.metadata, None])
    while True:
        typed = typer.prompt(
            question, default, hide_input=secret and sys.stdin.isatty(), show_default=bool(default)
        )
        answer = str(typed).strip().strip("\"'").strip()
        if not answer and default is not None:
            return default
        try:
            if answer and "${" not in answer:  # .env would read that as a variable
                shape.validate_python(answer)
                return answer
        except ValidationError:
            pass
        say(f"That should be {field.description}.")


def _write(answers: dict[str, str]) -> None:
    lines = [f"{name.upper()}='{_escaped(value)}'\n" for name, value in answers.items() if value]
    try:
        ENV_FILE.touch(mode=0o600, exist_ok=False)
        ENV_FILE.write_text("".join(lines), encoding="utf-8")
    except OSError as error:
        raise Problem(f"{ENV_FILE} cannot be written: {error.strerror}.") from None


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace("'", "\\'")
