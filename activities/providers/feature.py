"""Providers' declarations: the settings' provider, /usage, and the upkeep of prices and charges."""

from activities.feature import Command, Feature, PeriodicTask
from activities.providers.budgets import hold_abandoned
from activities.providers.directory import refresh_stale
from activities.providers.settings import ProviderSettings, mirror_settings
from activities.providers.usage import show_usage

FEATURE = Feature(
    settings=[ProviderSettings],
    start=mirror_settings,
    commands=[Command("usage", "This month's spending and budget", show_usage)],
    chores=[PeriodicTask(refresh_stale, every=60), PeriodicTask(hold_abandoned, every=60)],
)
