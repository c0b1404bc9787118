"""Reads a repository's name, or its address, off the front of a command."""

import re

from activities.exchange import Said
from activities.repositories.reach import list_repositories
from models.repositories import Repository


async def named_repository(said: Said) -> tuple[Repository | None, str]:
    """The connected repository that the command's argument starts with, if any, and the rest of it."""
    for repository in await list_repositories(said.tx, said.actor):
        name = rf"(?:https?://[^/\s]+/)?{re.escape(repository.full_name)}(?![\w.-])"
        if found := re.match(name, said.argument, re.IGNORECASE):
            return repository, said.argument[found.end() :].lstrip("/: \n")
    return None, said.argument
