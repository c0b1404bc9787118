"""An operator's script: it talks to the admin API of an installation under test."""

import itertools
import secrets
from dataclasses import dataclass
from typing import Any

import aiohttp

from activities.operators.bootstrap import first_operator
from activities.operators.credentials import issue
from infra.db.database import open_database
from models.operators.tables import CredentialKind, Operator

PASSWORD = " correct hörse battery "
_user_ids = itertools.count(5_000_000)


@dataclass
class Reply:
    status: int
    body: Any
    headers: Any


class Api:
    """`get`, `post`, `put`, `patch` and `delete` expect success and return the JSON. `send` does not."""

    def __init__(self, install, token=None, prefix="/api/admin", headers=None, name=None):
        self.install, self.token, self.prefix, self.name = install, token, prefix, name
        self.headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})

    async def send(self, method, path="", json=None, *, headers=None, data=None, **query):
        async with aiohttp.request(
            method,
            self.install.url + self.prefix + path,
            json=json,
            data=data,
            params={name: str(value) for name, value in query.items()},
            headers=self.headers | (headers or {}),
            allow_redirects=False,
        ) as response:
            body = await (response.json() if "json" in response.content_type else response.text())
            return Reply(response.status, body, response.headers)

    async def _expect(self, method, path, json=None, **query):
        reply = await self.send(method, path, json, **query)
        assert reply.status < 300, (method, path, reply.status, reply.body)
        return reply.body

    async def get(self, path="", **query):
        return await self._expect("GET", path, **query)

    async def post(self, path="", json=None, **query):
        return await self._expect("POST", path, json, **query)

    async def put(self, path="", json=None, **query):
        return await self._expect("PUT", path, json, **query)

    async def patch(self, path="", json=None, **query):
        return await self._expect("PATCH", path, json, **query)

    async def delete(self, path="", **query):
        return await self._expect("DELETE", path, **query)

    async def items(self, path, **query):
        """Every page of a list."""
        page = await self.get(path, **query)
        rest = page["next_cursor"] and await self.items(path, **query | {"cursor": page["next_cursor"]})
        return page["items"] + (rest or [])

    async def change(self, path="", **fields):
        """Reads a resource, then patches it at that version."""
        return await self.patch(path, {"version": (await self.get(path))["version"], **fields})

    async def workspace(self, key="default"):
        """A client whose paths start at this workspace."""
        return Workspace(self, await self.get(f"/workspaces/{key}"))

    async def new_workspace(self, name=None):
        return Workspace(
            self, await self.post("/workspaces", {"name": name or f"Team {secrets.token_hex(4)}"})
        )


class Workspace(Api):
    def __init__(self, api, view):
        super().__init__(
            api.install, api.token, f"{api.prefix}/workspaces/{view['id']}", api.headers, view["name"]
        )
        self.api, self.id, self.slug = api, view["id"], view["slug"]

    async def membership(self, seat):
        (found,) = await self.items("/members", user_id=seat.user_id)
        return found

    async def remove(self, seat):
        member = await self.membership(seat)
        await self.delete(f"/members/{member['id']}", version=member["version"])

    async def group(self, admin):
        """A new group, linked by this admin of the workspace."""
        group = self.install.telegram.group(-1_009_000_000_000 - new_user_id(), admins=[admin.user_id])
        invitation = await self.post("/invitations", {"kind": "group"})
        assert "now linked" in await reply_to(group.seat(admin.user_id), invitation["command"])
        return group

    async def member(self, role="member"):
        """The private chat of a new person who belongs to this workspace alone."""
        user_id = new_user_id()
        await self.post("/members", {"user_id": user_id, "role": role})
        return self.install.telegram.private(user_id)


def new_user_id():
    return next(_user_ids)


async def reply_to(seat, text):
    seat.say(text)
    return (await seat.next_message()).text


async def browser(install, path, **body):
    """Signs in, at `/session` or `/claim`, and then sends what RepoDesk's own pages would."""
    reply = await Api(install).send("POST", path, body)
    assert reply.status == 201, reply.body
    cookie = reply.headers["Set-Cookie"].partition(";")[0]
    headers = {"Cookie": cookie, "Origin": install.url, "X-CSRF-Token": reply.body["csrf_token"]}
    return Api(install, headers=headers, name=reply.body["operator"]["name"])


async def claimed_operator(install):
    """The browser session of a new operator, whose password is `PASSWORD`."""
    link = await (await operator(install)).post(
        "/deployment/operators", {"name": f"op-{secrets.token_hex(4)}"}
    )
    return await browser(install, "/claim", token=link["url"].rpartition("/")[2], password=PASSWORD)


async def operator(install):
    """The first operator, who manages the deployment and owns the default workspace."""
    return await _with_token(install, first_operator)


async def another_operator(install):
    """A new operator, who has no workspace yet."""
    return await _with_token(install, lambda tx: tx.insert(Operator(name=f"operator-{secrets.token_hex(4)}")))


async def _with_token(install, find):
    """What `repodesk token create` does, without the cost of a process."""
    async with open_database(install.database_url) as db, db.transaction() as tx:
        account = await find(tx)
        return Api(install, (await issue(tx, account, CredentialKind.TOKEN, None)).secret, name=account.name)
