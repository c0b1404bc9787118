"""The menu: one entry for each group of pages, and tabs for the pages of the current group."""

from collections.abc import Sequence
from dataclasses import dataclass

from api.panel.context import HOME, PageContext
from api.panel.layout import WORKSPACE, Page
from api.panel.rest import fill


@dataclass(frozen=True)
class Link:
    title: str
    url: str
    is_current: bool


@dataclass(frozen=True)
class Menu:
    entries: Sequence[Link]
    tabs: Sequence[Link]


def menu_of(visit: PageContext, pages: Sequence[Page], address: str) -> Menu:
    listed = [page for page in pages if page.menu and _is_open_to(visit, page)]
    here = address.partition("?")[0] + "/"
    above = [page for page in listed if here.startswith(f"{HOME}{fill(page.path, visit.place)}/")]
    current = max(above, key=lambda page: len(page.path), default=None)
    groups: dict[str, list[Link]] = {}
    for page in listed:
        link = Link(page.title, visit.menu_url(page.path), page is current)
        groups.setdefault(page.menu, []).append(link)
    entries = [Link(name, tabs[0].url, any(tab.is_current for tab in tabs)) for name, tabs in groups.items()]
    tabs = groups[current.menu] if current else []
    return Menu(entries, tabs if len(tabs) > 1 else [])


def _is_open_to(visit: PageContext, page: Page) -> bool:
    return (visit.manages or not page.restricted) and bool(visit.workspace or WORKSPACE not in page.path)
