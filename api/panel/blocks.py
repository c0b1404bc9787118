"""Reads what a page's blocks show, side by side."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.datastructures import FormData

from api.panel import forms
from api.panel.actions import offer_choices
from api.panel.context import PageContext
from api.panel.formatting import pick
from api.panel.layout import Block, Custom, Facts, Page, Table
from api.panel.rest import Record, Refusal


@dataclass(frozen=True)
class LoadedBlock:
    block: Block
    number: int
    template: str
    found: Record


async def load(visit: PageContext, page: Page) -> list[LoadedBlock]:
    loading = asyncio.gather(*(_load(visit, block, number) for number, block in enumerate(page.blocks)))
    loaded, _ = await asyncio.gather(loading, visit.withhold(page.actions))
    shown = [each for each in loaded if each]
    for each in shown:
        if isinstance(each.block, Facts):
            rows = each.found.get("rows") or [each.found.get("record", {})]
            await visit.learn_names(_to_be_named(each.block), rows)
    return shown


def _to_be_named(block: Facts) -> list[str]:
    """The fields whose ids are shown as names. A user id that stands beside a name stays an id."""
    fields = block.fields.split()
    return [name for name in fields if name != "user_id" or "name" not in fields]


async def _load(visit: PageContext, block: Block, number: int) -> LoadedBlock | None:
    try:
        match block:
            case Custom():
                return LoadedBlock(block, number, block.template, await block.load(visit))
            case Table():
                return LoadedBlock(block, number, "table.html", await _table(visit, block, number))
            case Facts():
                return LoadedBlock(block, number, "facts.html", {"record": await _record(visit, block)})
    except Refusal as refusal:
        if refusal.status == 403 and number:  # the rest of the page is still theirs
            return None
        raise


async def _record(visit: PageContext, block: Facts) -> Record:
    try:
        return await visit.get(block.path)
    except Refusal as refusal:
        if refusal.status == 404 and block.empty:
            return {}
        raise


async def _table(visit: PageContext, block: Table, number: int) -> Record:
    if block.within:
        record = await visit.get(block.path)
        return {"rows": await _extended(visit, block, pick(record, block.within) or []), "outer": record}
    offered = forms.controls_of(visit.schema, visit.schema.query("GET", block.path))
    filters = [control for control in offered if control.name in block.filters.split()]
    await offer_choices(visit, filters)
    chosen = {name: value for name, value in forms.take(filters, FormData(visit.query)).items() if value}
    query = {name: value.format_map(visit.place) for name, value in block.query.items()} | chosen
    query |= block.follows(visit) if block.follows else {}
    if cursor := visit.query.get(f"after{number}"):
        query["cursor"] = cursor
    try:
        page = await visit.get(block.path, limit=block.limit, **query)
    except Refusal as refusal:
        if not forms.blame(filters, refusal.errors):
            raise
        page = {"items": [], "next_cursor": None}
    older = visit.request.url.include_query_params(**{f"after{number}": page["next_cursor"]})
    return {
        "rows": await _extended(visit, block, page["items"]),
        "filters": filters,
        "is_filtered": bool(chosen),
        "older": page["next_cursor"] and f"{older.path}?{older.query}",
    }


async def _extended(visit: PageContext, block: Table, rows: Sequence[Record]) -> Sequence[Record]:
    return await block.extend(visit, rows) if block.extend else rows
