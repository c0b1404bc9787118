"""The plugins' declarations."""

from activities.feature import Feature
from activities.plugins.approval import RUN_PLUGIN_TOOL
from activities.plugins.tools import granted_tools

FEATURE = Feature(order=80, tools_for=granted_tools, actions=[RUN_PLUGIN_TOOL])
