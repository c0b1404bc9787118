"""The `repodesk` command: it wires the processes together."""

from models import compat

compat.install()
