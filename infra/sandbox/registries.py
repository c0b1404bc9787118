"""Which destinations set-up may reach: what the operator lists, or else what a policy allows."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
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
# Python calls these global: IPv6's old site-local range, and where Azure serves a VM its secrets.
_INTERNAL = tuple(map(ipaddress.ip_network, ("fec0::/10", "168.63.129.16/32")))


@dataclass(frozen=True)
class Registries:
    hosts: frozenset[tuple[str, int]] = frozenset()
    private: frozenset[IPv4Network | IPv6Network] = frozenset()
    # A policy's choice. It narrows the operator's hosts, and stands alone only if `policy_decides`.
    chosen: frozenset[tuple[str, int]] = frozenset()
    public: bool = False
    policy_decides: bool = False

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

    @property
    def is_set(self) -> bool:
        return bool(self.hosts or self.private)

    def with_policy(self, hosts: Iterable[str], *, public: bool, may_choose: bool) -> Self:
        """A policy opens no private or local address: `admits` reads only what the operator listed."""
        decides = may_choose and not self.is_set
        return replace(self, chosen=self.parse(hosts).hosts, public=public, policy_decides=decides)

    def names(self, host: str, port: int) -> bool:
        if self.policy_decides:
            return _among(self.chosen, host, port) or (self.public and port in _WEB_PORTS.values())
        is_chosen = self.public or not self.chosen or _among(self.chosen, host, port)
        return is_chosen and _among(self.hosts, host, port)

    def lists(self, host: str, port: int) -> bool:
        """Whether a person wrote this host down, and did not merely allow all public ones."""
        return _among(self.hosts | self.chosen, host, port)

    def policy_could_name(self, host: str, port: int) -> bool:
        if not self.policy_decides:
            return _among(self.hosts, host, port)
        try:
            return self.admits(ipaddress.ip_address(host), port, local=False)
        except ValueError:
            return "." in host.rstrip(".")

    def admits(self, address: IpAddress, port: int, *, local: bool) -> bool:
        """Whether a named host may be reached at this address: a name can be made to point anywhere."""
        if (str(address), port) in self.hosts or any(address in network for network in self.private):
            return True
        is_closed = any(address in network for network in (*_TRANSLATED, *_INTERNAL))
        return address.is_global and not (local or is_closed or address.is_multicast)


def _among(listed: frozenset[tuple[str, int]], host: str, port: int) -> bool:
    labels = host.lower().rstrip(".").split(".")
    forms = [".".join(labels), *(".".join(["*", *labels[start:]]) for start in range(1, len(labels)))]
    return any((form, port) in listed for form in forms)


def _destinations(entry: str) -> set[tuple[str, int]]:
    url = urlsplit(entry if "://" in entry else f"//{entry}")
    host = (url.hostname or "").rstrip(".")
    if not _HOST.fullmatch(host) or url.scheme not in ("", *_WEB_PORTS):
        raise ValueError(entry)
    return {(host, port) for port in ([url.port] if url.port else _WEB_PORTS.values())}
