"""Random secrets that are shown once. They are long enough that a plain digest is safe to store."""

import hashlib
import secrets


def new_secret(prefix: str = "") -> str:
    """It fits the 64 characters, and the alphabet, of a Telegram start link."""
    return prefix + secrets.token_hex(24)


def digest_of(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def csrf_token(session_secret: str) -> str:
    """Only the holder of the session's cookie can work it out, and it does not give the cookie away."""
    return digest_of(f"csrf:{session_secret}").hex()
