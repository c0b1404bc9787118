"""One package for each external system: PostgreSQL, Temporal, Telegram, GitHub, models, git, the sandbox."""

from models import compat

compat.install()
