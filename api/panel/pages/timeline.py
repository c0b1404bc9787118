"""The timeline of a piece of work: its steps, effects and charges."""

from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import quote

from api.panel.context import PageContext
from api.panel.formatting import between, label
from api.panel.layout import WORKSPACE, Action, Custom
from api.panel.rest import Record, parameters_of
from models.coding.tables import Voice

_ENTRIES = {
    Voice.PERSON: "A person asked or answered",
    Voice.CODEX: "Codex reported or asked",
    Voice.REPODESK: "A failed check or a conflict went to Codex",
}


@dataclass(frozen=True)
class TimelineEntry:
    at: str
    title: str
    state: str = ""
    detail: str = ""
    seconds: float | None = None
    charge: Record | None = None
    url: str = ""
    cause: str | None = None


def cancel(path: str, what: str) -> Action:
    return Action(
        "POST",
        f"{path}/cancel",
        f"Cancel this {what}",
        warning="It stops where it is, and whoever asked is told. What it has spent stays spent.",
        when=lambda record: not record.get("ended_at"),
    )


def timeline(path: str, steps: str = "", workflow: str = "") -> Custom:
    """`steps` names the record's list of them. `workflow` is its workflow's name, if it gives no id."""

    async def load(visit: PageContext) -> Record:
        record = await visit.get(path)
        charges = await visit.charges_of(visit.place[parameters_of(path)[-1]])
        by_effect = {charge["effect_id"]: charge for charge in charges}
        moments = [
            TimelineEntry(record["created_at"], "Accepted"),
            *map(_step, record.get(steps, ())),
            *(_effect(visit, effect, by_effect.get(effect["id"])) for effect in record.get("effects", ())),
            *(
                [TimelineEntry(record["ended_at"], "Ended", record.get("state") or record["stage"])]
                if record.get("ended_at")
                else ()
            ),
        ]
        timed = sorted(
            ((max(between(record["created_at"], m.at), 0), m) for m in moments), key=lambda pair: pair[0]
        )
        return {
            "moments": timed,
            "cost": sum(Decimal(charge["amount"] or 0) for charge in charges),
            "calls": len(charges),
            "unpriced": sum(charge["amount"] is None for charge in charges),
            "workflow": _workflow_url(visit, record.get("workflow_id") or f"{workflow}-{record['id']}"),
        }

    return Custom("timeline.html", load)


def _step(step: Record) -> TimelineEntry:
    if "tool" in step:
        return TimelineEntry(step["created_at"], "Tool", detail=step["tool"])
    return TimelineEntry(step["created_at"], _ENTRIES[step["voice"]])


def _effect(visit: PageContext, effect: Record, charge: Record | None) -> TimelineEntry:
    return TimelineEntry(
        at=effect["created_at"],
        title=label(effect["kind"]),
        state=effect["state"],
        detail=charge["terms"]["model"] if charge else "",
        cause=effect["cause"],
        seconds=effect["settled_at"] and between(effect["created_at"], effect["settled_at"]),
        charge=charge,
        url=visit.url(f"{WORKSPACE}/effects/{{effect_id}}", effect),
    )


def _workflow_url(visit: PageContext, workflow_id: str) -> str:
    settings = visit.request.app.state.desk.settings
    path = f"/namespaces/{quote(settings.temporal_namespace)}/workflows/{quote(workflow_id)}"
    return settings.temporal_ui + path if settings.temporal_ui else ""
