"""Buttons that carry a repository's id."""

from activities.repositories.access import list_repositories
from activities.update_context import CallbackContext
from models.failures import Problem
from models.repositories import Repository


async def tapped_repository(tapped: CallbackContext) -> tuple[Repository, str]:
    """The repository, if it is listed here for whoever tapped, and the rest of the button's data."""
    for repository in await list_repositories(tapped.tx, tapped.actor):
        if repository.id == tapped.row_id:
            return repository, tapped.argument.partition(":")[2]
    raise Problem("You cannot reach that repository here. /repos lists those that you can.")
