"""Prometheus metrics. They are read from PostgreSQL at each scrape, so any process gives the same."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from activities.access.scopes import DeploymentScope
from activities.conditions import derived
from infra.db import conditions, metrics
from models.conditions import ConditionKind
from models.rows import now

K = TypeVar("K")


async def render_metrics(scope: DeploymentScope) -> bytes:
    registry, tx = CollectorRegistry(), scope.tx

    def gauge(name: str, meaning: str, label: str, values: Mapping[K, float]) -> None:
        family = Gauge(f"repodesk_{name}", meaning, [label], registry=registry)
        for key, value in values.items():
            family.labels(str(key)).set(value)

    backlogs = await metrics.backlogs(tx)
    ages = {name: (now() - oldest).total_seconds() if oldest else 0 for name, (_, oldest) in backlogs.items()}
    sizes = {name: backlog.size for name, backlog in backlogs.items()}
    latencies = dict(zip(metrics.QUANTILES, await metrics.latencies(tx), strict=False))
    gauge("queue_age_seconds", "Age of the oldest item.", "queue", ages)
    gauge("queue_size", "Items in the queue.", "queue", sizes)
    gauge("request_latency_seconds", "Question to answer, last 15 minutes.", "quantile", latencies)
    gauge("requests", "Requests of the last 15 minutes.", "state", await metrics.requests(tx))
    gauge(
        "effects", "All open effects, and others of the last 15 minutes.", "state", await metrics.effects(tx)
    )
    gauge("spend_dollars", "Charges of this month (UTC).", "state", await metrics.spend_this_month(tx))
    gauge("workers", "Workers with a recent heartbeat.", "queue", await metrics.workers(tx))
    await derived.refresh(tx)
    kinds = Counter(each.kind for each, _ in await conditions.current(tx) if not each.dismissed_at)
    counts = {kind: kinds[kind] for kind in ConditionKind}
    gauge("conditions", "Open conditions that nobody has dismissed.", "kind", counts)
    return generate_latest(registry)
