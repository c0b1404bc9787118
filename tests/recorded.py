"""Histories of real workflows, kept so that a change which would break a running one fails a test.

`RECORD_HISTORIES=1 uv run pytest` adds each path through a workflow that has no file yet.
"""

import hashlib
import itertools
import json
from pathlib import Path

from temporalio.api.enums.v1 import EventType

FOLDER = Path(__file__).with_name("histories")
_LONGEST = 130
_ABOUT_THE_MACHINE = {"identity", "workerVersion", "binaryChecksum", "sdkName", "sdkVersion"}


def workflow_of(history):
    return history.events[0].workflow_execution_started_event_attributes.workflow_type.name


def record(histories):
    for history in histories:
        completed = history.events[-1].event_type == EventType.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED
        if completed and len(history.events) <= _LONGEST:
            name = hashlib.sha256(repr(_path_through(history)).encode()).hexdigest()[:8]
            file = FOLDER / f"{workflow_of(history)}-{name}.json"
            if not file.exists():
                anonymous = json.loads(history.to_json(), object_hook=_without_machine)
                file.write_text(json.dumps(anonymous, separators=(",", ":")) + "\n")


def _path_through(history):
    steps = map(step_in, history.events)
    waited = any(event.event_type == EventType.EVENT_TYPE_TIMER_STARTED for event in history.events)
    return [name for name, _ in itertools.groupby(filter(None, steps))], waited


def step_in(event):
    marker = event.marker_recorded_event_attributes
    if marker.marker_name == "core_local_activity":
        return "local " + json.loads(marker.details["data"].payloads[0].data)["activity_type"]
    return event.activity_task_scheduled_event_attributes.activity_type.name


def _without_machine(fields):
    if fields.get("kind") == "TASK_QUEUE_KIND_STICKY":
        fields["name"] = "sticky"
    return {name: value for name, value in fields.items() if name not in _ABOUT_THE_MACHINE}
