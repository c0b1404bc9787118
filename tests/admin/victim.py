"""An installation with real rows behind its routes, so that a request gets further than a 404."""

import re
from dataclasses import dataclass
from typing import Any

from tests.admin.client import Api, new_user_id, operator, reply_to
from tests.admin.routes import ADMIN, admin_routes
from tests.install import eventually

PUBLIC = {f"POST {ADMIN}/session", f"POST {ADMIN}/claim"}
ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def guarded():
    return [route for route in admin_routes() if str(route) not in PUBLIC]


def rooted(api):
    return Api(api.install, api.token, "", api.headers)


async def audited(install):
    return len(await install.sql("SELECT FROM audit"))


@dataclass
class Victim:
    """The default workspace, with a row of every kind that its operator or its members could make."""

    install: Any
    known: dict
    shown: dict  # the ids that each list gave its own operator
    unaudited: list

    @property
    def ids(self):
        return {row_id for ids in self.shown.values() for row_id in ids}

    def aim(self, route):
        """The victim's own rows, for the route's path."""
        known = dict(self.known)
        for name in route.parameters:
            if ids := name != "workspace_id" and self.shown.get(route.path.partition(f"/{{{name}}}")[0]):
                known[name] = ids[-1]
        return known


async def furnished(install):
    await install.start(TELEGRAM_ALLOWED_USERS="1000")
    team = await (await operator(install)).workspace()
    await install.proposal(install.owner, "The victim's proposal")
    await reply_to(install.telegram.private(new_user_id()), "let me in")
    await reply_to(install.telegram.private(new_user_id()), "me too")
    install.telegram.push({"message": {"message_id": "?", "chat": []}})
    await eventually(lambda: team.api.items("/deployment/parked-updates"))
    victim = Victim(install, {"workspace_id": team.id, "url": install.model.base_url}, {}, [])
    await _furnish(victim, rooted(team.api))
    return victim


async def _furnish(victim, owner):
    """Posts to every collection and then lists it, parents first."""
    lists = [route for route in guarded() if route.method == "GET" and not route.calls_outside]
    for listing in sorted(lists, key=lambda route: len(route.parameters)):
        for route in guarded():
            if route.path == listing.path and route.method == "POST":
                before = await audited(victim.install)
                reply = await route.send(owner, victim.aim(route))
                if reply.status < 300 and await audited(victim.install) == before:
                    victim.unaudited.append(str(route))
        body = (await listing.send(owner, victim.aim(listing))).body
        if isinstance(body, dict) and "items" in body:
            victim.shown[listing.path] = [
                item["id"] for item in body["items"] if ID.fullmatch(str(item.get("id")))
            ]
            if ids := victim.shown[listing.path]:
                victim.known.setdefault(
                    re.sub(r"ies$", "ys", listing.path.rpartition("/")[2])[:-1] + "_id", ids[-1]
                )
