"""A proxy's address, from the forms in which people are given one."""

from urllib.parse import parse_qsl, quote, unquote, urlsplit

_SCHEMES = {"http": "http", "socks": "socks5", "socks5": "socks5", "socks5h": "socks5"}
_DEFAULT_PORTS = {"http": 80, "socks5": 1080}
_TELEGRAM_LINKS = ("tg://socks?", "https://t.me/socks?")


def proxy_url(typed: str) -> str:
    """Normalizes a typed proxy address.

    As `scheme://user:password@host:port`. Raises `ValueError` unless it is an HTTP or SOCKS5 proxy.
    """
    if typed.lower().startswith(_TELEGRAM_LINKS):
        link = dict(parse_qsl(typed.partition("?")[2]))
        place = f"{link.get('server', '')}:{link.get('port', '')}"
        return _joined("socks5", link.get("user", ""), link.get("pass", ""), place)
    scheme, _, rest = typed.partition("://") if "://" in typed else ("http", "", typed)
    if scheme.lower() not in _SCHEMES:
        raise ValueError
    login, _, place = rest.rpartition("@")  # a password is often pasted with its @, / or # unescaped
    user, _, password = login.partition(":")
    return _joined(_SCHEMES[scheme.lower()], unquote(user), unquote(password), place.rstrip("/"))


def _joined(scheme: str, user: str, password: str, place: str) -> str:
    address = urlsplit(f"//{place}")
    if not address.hostname or address.netloc != place or " " in place:
        raise ValueError
    host = f"[{address.hostname}]" if ":" in address.hostname else address.hostname
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
    return f"{scheme}://{login}{host}:{address.port or _DEFAULT_PORTS[scheme]}"
