"""The declarations of automations and time zones."""

from activities.automations import commands, scheduler, timezones
from activities.automations.proposals import AUTOMATE
from activities.automations.steps import OccurrenceActivities, run_ended
from activities.automations.tools import TOOLS
from activities.feature import Command, Feature, PeriodicTask

FEATURE = Feature(
    order=56,
    activities=[OccurrenceActivities],
    chores=[PeriodicTask(scheduler.fire_due, every=1), PeriodicTask(scheduler.forget_old, every=3600)],
    commands=[
        Command("automations", "See, run, pause or delete automations", commands.command),
        Command("timezone", "See or set the time zone", timezones.command),
    ],
    callbacks=[*commands.CALLBACKS, timezones.CHOOSE],
    observe=scheduler.observe,
    actions=[AUTOMATE],
    tools=TOOLS,
    run_ended=run_ended,
)
