"""Customers' accounts."""

import hashlib
import hmac
import secrets


def sign_in(accounts, email, password):
    """Whether the password is that of the account with this email address."""
    if email not in accounts:
        return False
    salt, expected = accounts[email]
    return hmac.compare_digest(_digest(password, salt), expected)


def register(accounts, email, password):
    salt = secrets.token_bytes(16)
    accounts[email] = salt, _digest(password, salt)


def _digest(password, salt):
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)
