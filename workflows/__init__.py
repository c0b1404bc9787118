"""Order, waiting, timeouts and cancellation. No I/O and no user text."""

from models import compat

compat.install()
