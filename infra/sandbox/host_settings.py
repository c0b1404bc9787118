"""The host's package mirrors and certificate authorities, as variables for set-up."""

import configparser
import contextlib
import os
import ssl
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from infra.sandbox.registries import Registries

# Each group's variables name the same mirror, for different package managers.
_PYTHON = ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")
_NODE = ("NPM_CONFIG_REGISTRY", "npm_config_registry", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY")
_OTHERS = ("PIP_EXTRA_INDEX_URL", "GOPROXY")
AUTHORITY_VARIABLES = (
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT"),
    *("CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)


def mirror_variables(reachable: Registries, environ: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The mirrors that set-up may reach, without any password in their addresses."""
    home = Path(environ.get("HOME", os.devnull))
    pip_files = [Path("/etc/pip.conf"), home / ".pip/pip.conf", home / ".config/pip/pip.conf"]
    in_files = {_PYTHON: _option(pip_files, "index-url"), _NODE: _option([home / ".npmrc"], "registry")}
    variables: dict[str, str] = {}
    for names in (*in_files, *((name,) for name in _OTHERS)):
        written = next(filter(None, map(environ.get, names)), in_files.get(names, ""))
        with contextlib.suppress(ValueError, IndexError):
            address = urlsplit(written.replace(",", " ").replace("|", " ").split()[0])
            port = address.port or (443 if address.scheme == "https" else 80)
            if address.hostname and reachable.names(address.hostname, port):
                bare = address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl()
                variables |= dict.fromkeys(names, bare)
    return variables


def authorities() -> bytes:
    """The certificates that this machine trusts. Many package managers would use only their own."""
    file = ssl.get_default_verify_paths().cafile
    return Path(file).read_bytes() if file else b""


def _option(files: list[Path], name: str) -> str:
    """The option's last value in these INI files."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    for file in files:
        with contextlib.suppress(OSError, ValueError, configparser.Error):
            parser.read_string(f"[global]\n{file.read_text()}")
    return next(filter(None, (parser.get(part, name, fallback="") for part in ("install", "global"))), "")
