"""An OpenCode instance's environment: the developer's without RepoDesk's secrets, and rules to ask first."""

from collections.abc import Mapping
from pathlib import Path

from models.failures import Problem

# OpenCode reads OPENCODE_CONFIG after the user's configuration and before the project's, and
# OPENCODE_CONFIG_CONTENT last. The rules are tables, not plain "ask": a project's {"git *": "allow"} would
# replace a plain value and so allow every other command too. The two read-only agents have their rules
# restated, because a rule for all agents overrides them, and an allowed `echo *` can write a file.
_ASK_FIRST = Path(__file__).with_name("permissions.json")

_OWN_PREFIXES = (
    "REPODESK_",
    "TELEGRAM_",
    "OPENAI_",
    "GITHUB_",
    "TEMPORAL_",
    "DATABASE_",
    "POSTGRES_",
    "API_",
)
_OWN_NAMES = ("PGPASSWORD", "OPENCODE_SERVER_USERNAME", "OPENCODE_SERVER_PASSWORD")


def instance_environment(inherited: Mapping[str, str]) -> dict[str, str]:
    # Settings are read in any letter case.
    kept = {name: value for name, value in inherited.items() if not _is_repodesks(name.upper())}
    if own_file := kept.get("OPENCODE_CONFIG"):
        if kept.get("OPENCODE_CONFIG_CONTENT"):
            raise Problem("Set OPENCODE_CONFIG or OPENCODE_CONFIG_CONTENT for RepoDesk, not both.")
        try:
            kept["OPENCODE_CONFIG_CONTENT"] = Path(own_file).expanduser().read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError):
            raise Problem(f"OPENCODE_CONFIG names {own_file}, which cannot be read.") from None
    return {**kept, "OPENCODE_CONFIG": str(_ASK_FIRST)}


def _is_repodesks(name: str) -> bool:
    return name.startswith(_OWN_PREFIXES) or name in _OWN_NAMES
