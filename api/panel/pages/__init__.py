"""Every page of the panel, in the order of its menu."""

from api.panel.layout import Page
from api.panel.pages import (
    audit,
    automations,
    coding,
    deployment,
    instructions,
    opencode,
    overview,
    providers,
    reviews,
    settings,
    setup,
    spending,
    team,
    work,
)
from api.panel.schema import Schema


def all_pages(schema: Schema) -> list[Page]:
    return [
        *overview.PAGES,
        *work.RUNS,
        *coding.PAGES,
        *reviews.PAGES,
        *opencode.PAGES,
        *work.LEDGER,
        *team.PAGES,
        *automations.PAGES,
        *instructions.PAGES,
        *providers.IN_WORKSPACE,
        *spending.PAGES,
        *providers.PAGES,
        *settings.pages(schema),
        *audit.PAGES,
        *deployment.PAGES,
        *setup.PAGES,
    ]
