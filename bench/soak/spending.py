"""RepoDesk's charges against the provider's meter, request by request.

A metered call is either billed at exactly its price, or lies under an unknown charge whose reserve covers it.
Nothing else is billed.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import asyncpg

from bench.soak.cluster import Cluster
from bench.soak.requests import Request
from bench.soak.witness import Witness
from demo.model import Usage
from tests.admin.client import operator
from tests.install import Install

_PRICES = {"input": 1, "output": 10}  # dollars for a million tokens
_CHARGES = "SELECT topic_id, charges.* FROM charges LEFT JOIN runs ON runs.id = subject_id"


@dataclass
class Spend:
    billed: Decimal = Decimal(0)  # these two as the admin API states them
    held: Decimal = Decimal(0)
    unknown_calls: int = 0
    metered: Decimal = Decimal(0)
    metered_unknown: Decimal = Decimal(0)  # the part that lies under unknown charges
    errors: list[str] = field(default_factory=list)


async def set_prices(install: Install) -> None:
    """With a budget too, so that every call is weighed against one."""
    team = await (await operator(install)).workspace()
    provider = (await team.get("/models/chat"))["provider_id"]
    for model in install.model.models:
        path = f"/providers/{provider}/models/{model}"
        version = (await team.api.get(path))["version"]
        await team.api.put(f"{path}/override", {"version": version, "prices": _PRICES})
    await team.put("/budget", {"version": (await team.get("/budget"))["version"], "per_month": 100_000})


async def audit(cluster: Cluster, requests: Sequence[Request], witness: Witness) -> Spend:
    total = (await (await (await operator(cluster.install)).workspace()).get("/usage"))["total"]
    spend = Spend(Decimal(total["spent"]), Decimal(total["held"]), total["unknown_calls"])
    tags = {request.seat.topic_id: request.tag for request in requests}
    charges = defaultdict(list)
    for charge in await cluster.sql(_CHARGES):
        charges[tags.get(charge["topic_id"], "")].append(charge)
    for tag in sorted({*charges, *witness.paid}):
        _compare(spend, tag, [_cost(call.usage) for call in witness.paid[tag] if call.usage], charges[tag])
    if spend.billed != spend.metered - spend.metered_unknown:
        spend.errors.append(
            f"${spend.billed} was billed, of ${spend.metered - spend.metered_unknown} metered"
        )
    return spend


def _compare(spend: Spend, tag: str, metered: list[Decimal], charges: list[asyncpg.Record]) -> None:
    billed = Counter(charge["amount"] for charge in charges if charge["state"] != "unknown")
    held = [charge["amount"] for charge in charges if charge["state"] == "unknown"]
    unbilled = list((Counter(metered) - billed).elements())
    spend.metered += sum(metered)
    spend.metered_unknown += sum(unbilled)
    if billed - Counter(metered) or len(unbilled) > len(held) or sum(unbilled) > sum(held):
        stated = [f"{charge['state']} {charge['amount']}" for charge in charges]
        spend.errors.append(f"{tag} was metered at {[*map(str, metered)]} and charged as {stated}")


def _cost(usage: Usage) -> Decimal:
    return Decimal(usage.input_tokens * _PRICES["input"] + usage.output_tokens * _PRICES["output"]) / 10**6
