"""What /settings says about a group's time zone."""

from activities.automations.timezones import settings_lines
from activities.workspaces.options import Options

OPTIONS = Options(lines=settings_lines)
