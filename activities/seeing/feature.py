"""The stored log's declarations."""

from activities.feature import Chore, Feature
from activities.seeing import logs

FEATURE = Feature(start=logs.keep_storing, chores=[Chore(logs.trim, every=3600)])
