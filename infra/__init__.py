"""One package for each outside thing."""

from models import compat

compat.install()
