"""A member's own choice about tasks, under /settings."""

from activities.coding.guidance import SHARE_PRIVATE
from activities.workspaces.options import Options

OPTIONS = Options(switches=[SHARE_PRIVATE])
