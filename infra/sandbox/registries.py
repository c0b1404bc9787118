"""Which destinations the prepare stage may reach. Nothing is allowed that the operator did not name."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Self
from urllib.parse import urlsplit

from models.failures import Problem

IpAddress = IPv4Address | IPv6Address
_WEB_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f:.]+")
_NETWORK = re.compile(r"[0-9a-f:.]+/\d+")
# These IPv6 ranges stand for an IPv4 address, which may be a private one.
_TRANSLATED = tuple(map(IPv6Network, ("::/96", "::ffff:0:0/96", "64:ff9b::/32", "2002::/16")))


@dataclass(frozen=True)
class Registries:
    hosts: frozenset[tuple[str, int]] = frozenset()
    private: frozenset[IPv4Network | IPv6Network] = frozenset()

    @classmethod
    def parse(cls, entries: Iterable[str]) -> Self:
        """`host`, `host:port`, `*.domain`, a URL, or a private network that named hosts may be in."""
        hosts: set[tuple[str, int]] = set()
        private: set[IPv4Network | IPv6Network] = set()
        for entry in filter(None, (entry.strip().strip("'\"").lower() for entry in entries)):
            try:
                if _NETWORK.fullmatch(entry):
                    private.add(ipaddress.ip_network(entry, strict=False))
                else:
                    hosts |= _destinations(entry)
            except ValueError:
                shown = entry.rpartition("@")[2]
                raise Problem(
                    f"CODING_REGISTRIES: “{shown}” should be a host, host:port, *.domain, a URL or a network."
                ) from None
        return cls(frozenset(hosts), frozenset(private))

    def names(self, host: str, port: int) -> bool:
        labels = host.lower().rstrip(".").split(".")
        forms = [".".join(labels), *(".".join(["*", *labels[start:]]) for start in range(1, len(labels)))]
        return any((form, port) in self.hosts for form in forms)

    def admits(self, address: IpAddress, port: int, *, local: bool) -> bool:
        """Whether a named host may be reached at this address: a name can be made to point anywhere."""
        if (str(address), port) in self.hosts or any(address in network for network in self.private):
            return True
        translated = any(address in network for network in _TRANSLATED)
        return address.is_global and not (local or translated or address.is_multicast)


def _destinations(entry: str) -> set[tuple[str, int]]:
    url = urlsplit(entry if "://" in entry else f"//{entry}")
    host = (url.hostname or "").rstrip(".")
    if not _HOST.fullmatch(host) or url.scheme not in ("", *_WEB_PORTS):
        raise ValueError(entry)
    return {(host, port) for port in ([url.port] if url.port else _WEB_PORTS.values())}
