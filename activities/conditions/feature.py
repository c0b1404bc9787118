"""The conditions' declarations."""

from activities.feature import Feature

FEATURE = Feature()
