"""Writes and removes the user unit. It holds no secret, and a unit that someone else wrote is left alone."""

import getpass
import os
import sys
from pathlib import Path

from platformdirs import user_config_path

from activities.catalog import Catalog
from infra.environment import ENV_FILE, declared_settings
from infra.settings import Settings, StorageSettings
from models.failures import Problem

_NAME = "repodesk.service"
_MARK = "# Written by `repodesk service install`."
# They place the default home, the fetched programs and the lock that keeps a bot from running twice.
_FOLDERS = ("XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME")
# With KillMode=mixed only RepoDesk gets SIGTERM, so its own servers outlast the requests that it drains.
_UNIT = """{mark}
[Unit]
Description=RepoDesk

[Service]
WorkingDirectory={folder}
ExecStart={python} -P -c "from cli.main import main; main()" serve
Environment={environment}
Restart=on-failure
RestartSec=10
KillMode=mixed
TimeoutStopSec=60

[Install]
WantedBy=default.target
"""
_INSTALLED = """Wrote {unit}. To start it now and at each login:

  systemctl --user daemon-reload && systemctl --user enable --now repodesk

A user's services stop at logout, and do not start at boot, unless the user lingers:

  loginctl enable-linger {user}

Its log, with the link to claim a new installation: journalctl --user -u repodesk -f"""
_UNINSTALLED = """Removed {unit}. If it is still running:

  systemctl --user stop repodesk; systemctl --user daemon-reload

Your data stays in {home}."""


def install() -> str:
    settings, unit = Settings.load(), _own_unit()
    passed = {"PATH": os.environ.get("PATH", os.defpath)}
    passed |= {name: os.environ[name] for name in _FOLDERS if os.environ.get(name)}
    if "REPODESK_HOME" in os.environ:
        passed["REPODESK_HOME"] = str(settings.repodesk_home)
    text = _UNIT.format(
        mark=_MARK,
        folder=str(Path.cwd()).replace("%", "%%"),
        python=_quoted(sys.executable),
        environment=" ".join(_quoted(f"{name}={value}") for name, value in passed.items()),
    )
    try:
        unit.parent.mkdir(parents=True, exist_ok=True)
        unit.write_text(text)
    except OSError as error:
        raise Problem(f"{unit} cannot be written: {error.strerror}.") from None
    said = _INSTALLED.format(unit=unit, user=getpass.getuser())
    Catalog.discover()  # it imports each feature's settings
    if unseen := sorted(declared_settings().keys() & set(map(str.upper, os.environ)) - set(passed)):
        said += f"\n\nThe service does not see this shell's settings. Put in {ENV_FILE}: {', '.join(unseen)}."
    return said


def uninstall() -> str:
    if not (unit := _own_unit()).exists():
        return "The service is not installed."
    (unit.parent / "default.target.wants" / _NAME).unlink(missing_ok=True)
    unit.unlink()
    return _UNINSTALLED.format(unit=unit, home=StorageSettings.load().repodesk_home)


def _own_unit() -> Path:
    if sys.platform != "linux":
        raise Problem("This needs systemd, which only Linux has. Have your system run `repodesk serve`.")
    unit = user_config_path("systemd") / "user" / _NAME
    if unit.exists() and not unit.read_text().startswith(_MARK):
        raise Problem(f"{unit} was not written by RepoDesk. Move it away first.")
    return unit


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
