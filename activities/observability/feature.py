"""The stored log's declarations."""

from activities.feature import Feature, PeriodicTask
from activities.observability import logs

FEATURE = Feature(start=logs.keep_storing, chores=[PeriodicTask(logs.trim, every=3600)])
