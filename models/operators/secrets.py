"""Random secrets that are shown once. They are long enough that a plain digest is safe to store."""

import hashlib
import secrets


def new_secret(prefix: str = "") -> str:
    """A random secret that fits the 64 characters, and the alphabet, of a Telegram start link."""
    return prefix + secrets.token_hex(24)


def digest_of(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def csrf_token(session_secret: str) -> str:
    """The session's CSRF token. It is derived from the cookie's secret, and does not reveal it."""
    return digest_of(f"csrf:{session_secret}").hex()
