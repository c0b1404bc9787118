"""Reads a message that begins with a slash as a call of one of OpenCode's commands."""

import re
from collections.abc import Sequence

from models.opencode.types import SlashCommand

COMPACT = "compact"
PASSED_ON = {COMPACT, "review"}  # RepoDesk declares these names, but in a bound topic they are OpenCode's

# "/commands NAME" reaches a command whose name RepoDesk uses too.
_CALL = re.compile(r"\s*/(?:(?i:commands)(?:@\w+)?\s+/?)?(?P<name>\w[\w:./-]{0,99})(?:@\w+)?(?=\s|$)")


def without_address(text: str) -> str | None:
    """The call without the bot's name. None if the text does not begin like a command."""
    call = _CALL.match(text)
    return call and f"/{call['name']}{text[call.end() :]}"


def command_name(text: str) -> str | None:
    """The command that the text would call, if OpenCode has it."""
    if not (call := _CALL.match(text)):
        return None
    name = call["name"].casefold()
    return None if name == COMPACT and arguments_of(text) else name


def arguments_of(text: str) -> str:
    call = _CALL.match(text)
    return text[call.end() if call else 0 :].strip()


def tappable(name: str) -> str:
    """The name as a Telegram command, which can hold only letters, digits and underscores."""
    return re.sub(r"\W", "_", name.casefold())


def find_command(name: str, commands: Sequence[SlashCommand]) -> SlashCommand | None:
    exact = [each for each in commands if each.name.casefold() == name]
    return next(iter(exact or [each for each in commands if tappable(each.name) == name]), None)
