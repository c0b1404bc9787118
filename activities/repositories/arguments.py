"""Reads a repository's name, or its address, off the front of a command."""

import re

from activities.repositories.access import list_repositories
from activities.update_context import MessageContext
from models.repositories import Repository


async def named_repository(said: MessageContext) -> tuple[Repository | None, str]:
    """The connected repository that the command's argument starts with, if any, and the rest of it."""
    for repository in await list_repositories(said.tx, said.actor):
        name = rf"(?:https?://[^/\s]+/)?{re.escape(repository.full_name)}(?![\w.-])"
        if found := re.match(name, said.argument, re.IGNORECASE):
            return repository, said.argument[found.end() :].lstrip("/: \n")
    return None, said.argument
