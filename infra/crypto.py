"""Seals stored secrets with AES-256-GCM, each bound to the place where it belongs."""

import os
import secrets
import tempfile
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from infra.settings import StorageSettings
from models.failures import Problem

_NONCE_BYTES = 12


class Vault:
    def __init__(self, secret: str) -> None:
        self._cipher = AESGCM(HKDF(SHA256(), 32, salt=None, info=b"repodesk vault").derive(secret.encode()))

    def seal(self, text: str, place: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, text.encode(), place.encode())

    def open(self, sealed: bytes, place: str) -> str:
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], place.encode()).decode()
        except InvalidTag:
            raise Problem("REPODESK_SECRET_KEY is not the key that this data was stored with.") from None


def open_vault(settings: StorageSettings) -> Vault:
    if settings.repodesk_secret_key:
        return Vault(settings.repodesk_secret_key.get_secret_value())
    path = settings.repodesk_home / "secret.key"
    if not path.exists():
        _generate_key(path)
    return Vault(path.read_text().strip())


def _generate_key(path: Path) -> None:
    """The file appears whole or not at all, and of two processes that race, the first one wins."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        os.fsync(draft.fileno())
        try:
            path.hardlink_to(draft.name)
        except FileExistsError:
            return
