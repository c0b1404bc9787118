"""This package serves other features, and declares nothing of its own."""

from activities.feature import Feature

FEATURE = Feature()
