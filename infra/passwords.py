"""Passwords are kept as salted scrypt hashes. A hash names its own cost, so the cost can be raised later."""

import asyncio
import hashlib
import secrets
import unicodedata
from concurrent.futures import ThreadPoolExecutor

_COST = (2**15, 8, 3)  # N, r and p: 32 MiB for each hash
_NO_PASSWORD = "$".join(["scrypt", *map(str, _COST), "00", ""])
# Two at a time, so that a flood of sign-ins takes neither all memory nor the threads of other work.
_threads = ThreadPoolExecutor(2, thread_name_prefix="scrypt")


async def hash_password(password: str) -> str:
    salt = secrets.token_bytes(16)
    return "$".join(["scrypt", *map(str, _COST), salt.hex(), await _derive(password, salt, *_COST)])


async def verify_password(password: str, stored: str | None) -> bool:
    """Checks a password. It takes as long without a hash, so timing does not reveal which accounts exist."""
    _, n, r, p, salt, expected = (stored or _NO_PASSWORD).split("$")
    return secrets.compare_digest(
        await _derive(password, bytes.fromhex(salt), int(n), int(r), int(p)), expected
    )


async def _derive(password: str, salt: bytes, n: int, r: int, p: int) -> str:
    typed = unicodedata.normalize("NFKC", password).encode()  # keyboards compose accents differently
    key = await asyncio.get_running_loop().run_in_executor(
        _threads, lambda: hashlib.scrypt(typed, salt=salt, n=n, r=r, p=p, maxmem=256 * n * r, dklen=32)
    )
    return key.hex()
