"""What to change on a host whose AppArmor denies user namespaces, as Ubuntu's does from 23.10 on."""

from pathlib import Path

_SETTING = "kernel.apparmor_restrict_unprivileged_userns"
_CONTAINER_MARKS = (".dockerenv", "run/.containerenv")
_PROFILE = """\
sudo tee /etc/apparmor.d/{name} <<'END'
abi <abi/4.0>,
profile {name} {program}flags=(unconfined) {{
  userns,
}}
END
sudo apparmor_parser -r /etc/apparmor.d/{name}"""
_INSTEAD = f"""\
Or lift the restriction for the whole host:
echo {_SETTING}=0 | sudo tee /etc/sysctl.d/60-repodesk.conf && sudo sysctl --system"""


def restricts_namespaces(root: Path = Path("/")) -> bool:
    setting = root / "proc/sys" / _SETTING.replace(".", "/")
    return setting.exists() and setting.read_text().strip() == "1"


def apparmor_fix(program: str, root: Path = Path("/")) -> str:
    """The commands to run. For a container they are run on its host: `apparmor=unconfined` is not enough."""
    if any((root / mark).exists() for mark in _CONTAINER_MARKS):
        steps = [
            "The host's AppArmor denies this container user namespaces. On the host, run:",
            _PROFILE.format(name="repodesk-sandbox", program=""),
            "Then, in the coding worker's security_opt in docker-compose.yml, replace apparmor=unconfined "
            "with apparmor=repodesk-sandbox, and run: docker compose --profile coding up -d",
        ]
    else:
        steps = [
            "AppArmor denies bubblewrap user namespaces. Run:",
            _PROFILE.format(name="repodesk-bwrap", program=f"{program} "),
        ]
    return "\n".join([*steps, _INSTEAD])
