"""Fetches a commit's Git LFS files into RepoDesk's copy of the repository, through the batch API."""

import contextlib
import hashlib
import re
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import httpx

from infra.sandbox.origin import Origin
from infra.source.git import git
from models.frozen import Frozen
from models.source import Remote

_POINTER = re.compile(rb"version \S+/spec/v1\noid sha256:([0-9a-f]{64})\nsize (\d{1,18})\n")
_LARGEST_POINTER = 200
_BATCH = 100
_MOST_FILES = 1000
_MEDIA_TYPE = "application/vnd.git-lfs+json"


@dataclass(frozen=True, order=True)
class _Pointer:
    size: int
    oid: str
    text: bytes


class _Link(Frozen):
    href: str
    header: dict[str, str] | None = None


class _Object(Frozen):
    oid: str
    actions: dict[str, _Link] | None = None


class _Batch(Frozen):
    objects: tuple[_Object, ...]


async def fetch_lfs_files(origin: Origin, remote: Remote, commit: str, most_bytes: int) -> int:
    """Smallest first, up to `most_bytes` in all. Returns how many files stay pointers."""
    pointers = sorted(await _pointers(origin, commit))
    totals = accumulate(pointer.size for pointer in pointers[:_MOST_FILES])
    wanted = pointers[: sum(total <= most_bytes for total in totals)]
    folder = origin.path / "lfs"
    if wanted:
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
        async with httpx.AsyncClient(timeout=60) as client:
            for first in range(0, len(wanted), _BATCH):
                with contextlib.suppress(
                    httpx.HTTPError, httpx.InvalidURL, ValueError
                ):  # these stay pointers
                    await _fetch_batch(client, remote, wanted[first : first + _BATCH], folder)
    return sum(not (folder / pointer.oid).exists() for pointer in pointers)


async def _pointers(origin: Origin, commit: str) -> set[_Pointer]:
    blobs = [file.blob for file in await origin.files(commit) if 100 < file.size <= _LARGEST_POINTER]
    contents = await git("cat-file", "--batch", git_dir=origin.path, stdin="\n".join(blobs).encode())
    return {_Pointer(int(each[2]), each[1].decode(), each[0]) for each in _POINTER.finditer(contents.stdout)}


async def _fetch_batch(
    client: httpx.AsyncClient, remote: Remote, wanted: list[_Pointer], folder: Path
) -> None:
    reply = await client.post(
        f"{remote.clone_url}/info/lfs/objects/batch",
        json={"operation": "download", "objects": [{"oid": each.oid, "size": each.size} for each in wanted]},
        headers={"Accept": _MEDIA_TYPE, "Content-Type": _MEDIA_TYPE},
        auth=("x-access-token", remote.token.get_secret_value()),
    )
    offered = {
        each.oid: each for each in _Batch.model_validate_json(reply.raise_for_status().content).objects
    }
    for pointer in wanted:
        if pointer.oid in offered and (link := (offered[pointer.oid].actions or {}).get("download")):
            await _download(client, link, pointer, folder)


async def _download(client: httpx.AsyncClient, link: _Link, pointer: _Pointer, folder: Path) -> None:
    """The address is signed, and gets no token. Content that does not match its pointer is dropped."""
    partial, digest = folder / "partial", hashlib.sha256()
    async with client.stream("GET", link.href, headers=link.header) as reply:
        with partial.open("wb") as file:
            async for chunk in reply.raise_for_status().aiter_bytes():
                digest.update(chunk)
                if file.write(chunk) and file.tell() > pointer.size:
                    return
    if digest.hexdigest() == pointer.oid:
        (text := folder / f"{pointer.oid}.pointer").write_bytes(pointer.text)
        for stored in (text, partial.rename(folder / pointer.oid)):
            stored.chmod(0o644)
