"""The ways in. Each one parses, authorizes and calls down."""

from models import compat

compat.install()
