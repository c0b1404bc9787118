"""Tables, frozen payloads and pure rules."""

from models import compat

compat.install()
