"""The entry points: polling, webhooks and admin routes. Each parses, authorizes and calls a lower layer."""

from models import compat

compat.install()
