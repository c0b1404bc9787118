"""The declarations of the CI tool and its buttons."""

from activities.ci import buttons
from activities.ci.tools import read_ci
from activities.feature import Feature

FEATURE = Feature(order=41, tools=[read_ci], callbacks=[buttons.EXPLAIN, buttons.RERUN, buttons.FIX])
