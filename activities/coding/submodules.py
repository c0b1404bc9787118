"""Fetches what a commit only points to: the submodules that the requester may read, and Git LFS files."""

from urllib.parse import urljoin, urlsplit

from pydantic import SecretStr

from activities.coding import tasks
from activities.coding.attempt import TaskAttempt
from activities.coding.host import CodingHost
from activities.repositories.access import RepositoryAccess, access_repository
from activities.repositories.errors import Unavailable
from infra.sandbox.folder import WorkFolder
from infra.sandbox.lfs import fetch_lfs_files
from infra.source.git import Cause, GitFailed
from models.coding.tables import Voice
from models.failures import Problem
from models.github.types import Scope, repository_name
from models.source import Remote
from models.text.markdown import literal
from models.text.shorten import counted, cut

_MOST_SUBMODULES = 30


async def fetch_linked_content(
    hold: TaskAttempt, reach: RepositoryAccess, folder: WorkFolder, commit: str
) -> dict[str, str]:
    """Returns the fetched submodules' commits by path. The requester and Codex are told what is missing."""
    if not await folder.origin.lacks_content(commit):
        return {}
    fetched, missing = await _fetch_submodules(hold, reach, folder, commit)
    folder.origin.set_submodules(fetched)
    limit = hold.desk.shared(CodingHost).lfs_bytes
    pointers = await fetch_lfs_files(folder.origin, reach.remote, commit, limit)
    if missing or pointers:
        empty = f" Empty, because the requester cannot read them here: {cut(', '.join(missing), 500)}."
        unfetched = f" Left as pointers, past the limit of {limit >> 20} MiB or not served: "
        news = "Some submodules or Git LFS files were not fetched." + empty * bool(missing)
        news += f"{unfetched}{counted(pointers, 'file')}." * bool(pointers)
        async with hold.editing() as (tx, task):
            await tasks.say(hold.desk, tx, task, "lacks_content", literal(news), silent=True)
            await tasks.note(tx, task, "lacks_content", Voice.REPODESK, news)
    return fetched


async def _fetch_submodules(
    hold: TaskAttempt, reach: RepositoryAccess, folder: WorkFolder, commit: str
) -> tuple[dict[str, str], list[str]]:
    fetched: dict[str, str] = {}
    missing: list[str] = []
    waiting = [("", commit, reach.remote)]
    for prefix, parent, parent_remote in waiting:
        addresses = await folder.origin.submodule_addresses(parent)
        for file in filter(lambda file: file.is_submodule, await folder.origin.files(parent)):
            has_room = len(fetched) + len(missing) < _MOST_SUBMODULES
            name = _name_on_github(addresses.get(file.path, ""), parent_remote, reach) if has_room else None
            if name and (remote := await _fetch(hold, reach, folder, name, file.blob)):
                fetched[prefix + file.path] = file.blob
                waiting.append((f"{prefix}{file.path}/", file.blob, remote))
            else:
                missing.append(prefix + file.path)
    return fetched, missing


def _name_on_github(address: str, parent: Remote, reach: RepositoryAccess) -> str | None:
    """A submodule's owner/name on this GitHub. None for any other host, which is never contacted."""
    try:
        if address.startswith(("./", "../")):
            address = urljoin(f"{parent.clone_url}/", address)
        host = urlsplit(address if "://" in address else f"//{address.replace(':', '/', 1)}").hostname
        is_ours = host in (urlsplit(reach.info.html_url).hostname, urlsplit(reach.info.clone_url).hostname)
        return repository_name(address) if is_ours else None
    except ValueError:
        return None


async def _fetch(
    hold: TaskAttempt, reach: RepositoryAccess, folder: WorkFolder, name: str, commit: str
) -> Remote | None:
    """Fetches a submodule: with a token if the requester may read it, and otherwise anonymously."""
    try:
        remote = (await access_repository(hold.desk, hold.task.actor, name, scope=Scope.READ_CODE)).remote
    except Unavailable:
        raise
    except Problem:
        address = urljoin(reach.info.clone_url, f"../{name}.git")
        remote = Remote(clone_url=address, token=SecretStr(""), default_branch="")
    try:
        await folder.origin.fetch(remote, commit, depth=1)
    except GitFailed as failure:
        if failure.cause in (Cause.UNREACHABLE, Cause.DISK_FULL):
            raise
        return None
    return remote
