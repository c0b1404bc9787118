"""Seals stored secrets with AES-256-GCM, each bound to the place where it belongs.

A sealed value is: key id (8 bytes), nonce (12), length of the place (2), place, ciphertext with its tag.
It names its key and place so that rotation can re-encrypt any table's values without knowing the table.
"""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from infra.keyfile import KeyFile, KeySettings
from infra.settings import StorageSettings
from models.failures import Problem

KEY_ID_BYTES = 8
_NONCE = slice(KEY_ID_BYTES, KEY_ID_BYTES + 12)
_PLACE_AT = _NONCE.stop + 2


class WrongKey(Problem):
    def __init__(self) -> None:
        super().__init__(
            "The secret key is wrong: stored secrets were encrypted with another. Put back the right "
            "REPODESK_SECRET_KEY, or secret.key in REPODESK_HOME. If you are changing the key, also set "
            "REPODESK_OLD_SECRET_KEY until `repodesk key rotate` has finished. If it is lost for good, "
            "`repodesk key reset` deletes the stored secrets so that they can be entered again."
        )


class _Key(NamedTuple):
    id: bytes
    cipher: AESGCM


@lru_cache(maxsize=16)
def _key(secret: str) -> _Key:
    derived = HKDF(SHA256(), 32 + KEY_ID_BYTES, salt=None, info=b"repodesk vault").derive(secret.encode())
    return _Key(derived[32:], AESGCM(derived[:32]))


class Vault:
    def __init__(self, secrets: Callable[[], Sequence[str]]) -> None:
        """The first of `secrets` seals and any opens. They are asked for each time, to follow a rotation."""
        self._secrets = secrets

    @property
    def key_ids(self) -> list[bytes]:
        return [_key(secret).id for secret in self._secrets()]

    def seal(self, text: str, place: str) -> bytes:
        key, nonce, bound = _key(self._secrets()[0]), os.urandom(12), place.encode()
        return (
            key.id + nonce + len(bound).to_bytes(2) + bound + key.cipher.encrypt(nonce, text.encode(), bound)
        )

    def open(self, sealed: bytes, place: str) -> str:
        key = next((key for key in map(_key, self._secrets()) if sealed.startswith(key.id)), None)
        if key is None:
            raise WrongKey
        try:
            return key.cipher.decrypt(sealed[_NONCE], sealed[_place_end(sealed) :], place.encode()).decode()
        except (InvalidTag, ValueError):
            raise Problem("A stored secret is damaged, or belongs elsewhere. Enter it again.") from None

    def reseal(self, sealed: bytes) -> bytes:
        place = sealed[_PLACE_AT : _place_end(sealed)].decode(errors="replace")
        return self.seal(self.open(sealed, place), place)


def open_vault(settings: StorageSettings) -> Vault:
    if not settings.repodesk_secret_key:
        KeyFile(settings.repodesk_home).create()
    return Vault(_secrets_of(settings))


def held_keys(settings: StorageSettings) -> list[str]:
    """The existing secret keys. Unlike opening the vault, this never generates one."""
    has_key = settings.repodesk_secret_key or KeyFile(settings.repodesk_home).path.exists()
    return _secrets_of(settings)() if has_key else []


def _secrets_of(settings: StorageSettings) -> Callable[[], list[str]]:
    old = KeySettings.load().repodesk_old_secret_key
    others = [old.get_secret_value()] if old else []
    if key := settings.repodesk_secret_key:
        return lambda: [key.get_secret_value(), *others]
    file = KeyFile(settings.repodesk_home)
    return lambda: [*file.read(), *others]


def _place_end(sealed: bytes) -> int:
    return _PLACE_AT + int.from_bytes(sealed[_NONCE.stop : _PLACE_AT])
