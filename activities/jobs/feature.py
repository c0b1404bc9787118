"""The jobs' declarations."""

from activities.feature import Feature, PeriodicTask
from activities.jobs import parking
from activities.jobs.steps import CodingJobActivities, JobActivities

FEATURE = Feature(
    start=parking.retry_parked,
    activities=[JobActivities, CodingJobActivities],
    chores=[PeriodicTask(parking.sweep, every=1)],
)
