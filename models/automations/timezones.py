"""From what a person calls their time zone to the IANA zones that it can mean. It never picks among them."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from uuid import UUID

from models.failures import Problem
from models.rows import TenantRow, parent

_LONGEST = 80
_NAME_A_CITY = "Name a large city near you, or a zone like Europe/Berlin."


class GroupZone(TenantRow, table=True):
    __tablename__ = "group_zones"

    group_id: UUID = parent("groups", unique=True)
    zone: str


def zones_called(typed: str) -> list[str]:
    """The IANA zones that a typed name can mean. Raises `Problem` if there is none."""
    name = _plain(typed[:_LONGEST])
    if found := _index().get(name):
        return found
    if any(character.isdigit() for character in name):
        raise Problem(f"An offset does not say when the clocks change. {_NAME_A_CITY}")
    close = {
        zone for near in difflib.get_close_matches(name, _index(), cutoff=0.8) for zone in _index()[near]
    }
    hint = f"Did you mean {' or '.join(sorted(close)[:3])}?" if close else _NAME_A_CITY
    raise Problem(f"I know no time zone by that name. {hint}")


def _plain(name: str) -> str:
    letters = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    words = letters.casefold().replace("_", " ").replace(".", "").strip("`'\"“”‘’/ \t\r\n").split()
    return " ".join(words).removesuffix(" time").replace(" / ", "/")


@cache
def _index() -> dict[str, list[str]]:
    """The zones for each name that a person might type.

    Each source overrides those before it, so that a city's current zone hides its older aliases.
    """
    every = [zone for zone in files("tzdata").joinpath("zones").read_text().split() if zone != "Factory"]
    countries = {row[0]: row[1] for row in _table("iso3166.tab")}
    current = [(row[2], countries[row[0]]) for row in _table("zone.tab")]
    sources = [
        [(zone.rpartition("/")[2], zone) for zone in every if not zone.startswith("Etc/")],
        [(zone, zone) for zone in every if not zone.startswith(("GMT+", "GMT-"))],
        [(country, zone) for zone, country in current],
        [(zone.rpartition("/")[2], zone) for zone, _ in current],
        list(_places()),
    ]
    index: dict[str, list[str]] = {}
    for source in sources:
        named = defaultdict(list)
        for name, zone in source:
            named[_plain(name)].append(zone)
        index |= named
    return index


def _table(name: str) -> list[list[str]]:
    lines = files("tzdata").joinpath("zoneinfo").joinpath(name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def _places() -> Iterator[tuple[str, str]]:
    for line in Path(__file__).with_name("places.txt").read_text(encoding="utf-8").splitlines()[1:]:
        zone, _, names = line.partition(": ")
        yield from ((name, zone) for name in names.split(", "))
