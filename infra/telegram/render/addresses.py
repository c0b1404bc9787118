"""Decides which addresses become links: only public http(s) ones. Others can make Telegram refuse it all."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

MAX_ADDRESS_BYTES = 2048

_WEB = re.compile(r"https?://[^\s\x00-\x1f\x7f\\]+", re.IGNORECASE | re.ASCII)
_DOMAIN = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+(?:[a-z]{2,63}|xn--[a-z0-9-]+)")
_PRIVATE_ENDINGS = (".localhost", ".localdomain", ".local", ".internal", ".lan", ".home.arpa", ".invalid")


def is_public(address: str) -> bool:
    if len(address.encode()) > MAX_ADDRESS_BYTES or not _WEB.fullmatch(address):
        return False
    try:
        parts = urlsplit(address)
        # In https://github.com@elsewhere.com the host is not the one that a reader sees first.
        return parts.username is None and parts.port != 0 and _is_public_host(parts.hostname or "")
    except ValueError:
        return False


def _is_public_host(host: str) -> bool:
    name = host.encode("idna").decode().removesuffix(".")
    if _DOMAIN.fullmatch(name):
        return not name.endswith(_PRIVATE_ENDINGS)
    return ip_address(host).is_global
