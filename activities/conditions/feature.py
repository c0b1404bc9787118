"""The conditions' declarations."""

from activities.conditions import monitor
from activities.conditions.settings import AlertSettings
from activities.feature import Feature

FEATURE = Feature(settings=[AlertSettings], start=monitor.start)
