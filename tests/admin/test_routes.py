"""Generated from the route table, so a new route is tried without anyone remembering to add it."""

import json

import pytest

from tests.admin.client import Api, another_operator, claimed_operator, operator
from tests.admin.routes import ADMIN, WORKSPACE, admin_routes, all_routes, schema
from tests.admin.victim import ID, PUBLIC, audited, furnished, guarded, rooted
from tests.install import open_install


@pytest.fixture(scope="module")
async def victim(servers, tmp_path_factory):
    async with open_install(tmp_path_factory.mktemp("routes"), servers) as install:
        yield await furnished(install)
        print(install.output)


async def statuses(victim, api, routes, **headers):
    return {
        str(route): (await route.send(rooted(api), victim.aim(route), **headers)).status for route in routes
    }


def other_than(found, *expected):
    return {route: status for route, status in found.items() if status not in expected}


async def test_nobody_and_a_revoked_token_get_401_from_every_route(victim):
    owner = await operator(victim.install)
    token = await owner.post("/operator/tokens", {"label": "to be revoked"})
    revoked = Api(victim.install, token["token"])
    await revoked.get("/session")
    await owner.delete(f"/operator/tokens/{token['id']}")

    for api in (Api(victim.install), revoked):
        assert other_than(await statuses(victim, api, guarded()), 401) == {}


@pytest.mark.slow
async def test_a_session_writes_nothing_without_its_csrf_token_and_the_exact_origin(victim):
    session = await claimed_operator(victim.install)
    writes = [route for route in guarded() if route.method != "GET"]
    near = [victim.install.url + "0", victim.install.url.replace("http", "https"), "null", ""]

    for headers in (
        {"X-CSRF-Token": ""},
        {"X-CSRF-Token": "0" * 64},
        *({"Origin": origin} for origin in near),
    ):
        assert other_than(await statuses(victim, session, writes, **headers), 403) == {}


async def test_another_workspaces_operator_finds_nothing_there_and_may_not_manage_the_deployment(victim):
    outsider = await another_operator(victim.install)
    await outsider.new_workspace()
    tenant = [route for route in guarded() if WORKSPACE in route.path]
    deployment = [route for route in guarded() if route.path.startswith(f"{ADMIN}/deployment")]

    assert other_than(await statuses(victim, outsider, tenant), 404) == {}
    assert other_than(await statuses(victim, outsider, deployment), 403) == {}


async def test_another_operator_reaches_no_row_through_their_own_workspace_or_any_other_route(victim):
    outsider = await another_operator(victim.install)
    own = await outsider.new_workspace()
    reached, leaked, aimed = [], [], 0

    for route in guarded():
        if str(route) == f"DELETE {ADMIN}/session" or (
            route.method == "DELETE" and route.path.endswith(WORKSPACE)
        ):
            continue  # they would take away the outsider's own footing
        known = victim.aim(route) | ({"workspace_id": own.id} if WORKSPACE in route.path else {})
        reply = await route.send(rooted(outsider), known)
        if any(known.get(name) in victim.ids for name in route.parameters):
            aimed += 1
            reached += [] if reply.status in (403, 404, 422) else [f"{route}: {reply.status}"]
        leaked += [str(route)] if victim.ids & set(ID.findall(json.dumps(reply.body))) else []

    assert (reached, leaked) == ([], [])
    assert aimed >= 20


async def test_no_route_outside_the_admin_api_shows_or_changes_anything_for_nobody(victim):
    before = await audited(victim.install)

    for route in set(all_routes()) - set(admin_routes()):
        known = victim.aim(route)
        reply = await route.send(rooted(Api(victim.install)), known)
        assert reply.status < 500, route
        assert not (victim.ids - set(known.values())) & set(ID.findall(json.dumps(reply.body))), route
        assert WORKSPACE not in route.path or reply.status >= 300, route

    assert await audited(victim.install) == before


async def test_every_write_is_audited_and_a_stale_one_gets_409(victim):
    owner, taken_when_stale, unaudited = rooted(await operator(victim.install)), [], list(victim.unaudited)

    for route in guarded():
        if route.method not in ("PUT", "PATCH"):
            continue
        known = victim.aim(route)
        if (await route.send(owner, known | {"version": 9999})).status < 300:
            taken_when_stale.append(str(route))
        current = (await type(route)("GET", route.path).send(owner, known)).body
        before = await audited(victim.install)
        written = await route.send(owner, known | {"version": current.get("version", 1)})
        if written.status < 300 and await audited(victim.install) == before:
            unaudited.append(str(route))

    assert (taken_when_stale, unaudited) == ([], [])


def test_every_admin_route_is_typed_pages_its_list_and_carries_a_version():
    for route in admin_routes():
        assert "application/problem+json" in route.operation["responses"]["4XX"]["content"], route
        assert ("security" in route.operation) == (str(route) not in PUBLIC), route
        if route.method == "GET":
            assert route.reply_shape.get("type") != "array", f"{route} should return a Page"
        if route.method in ("PUT", "PATCH"):
            assert "version" in route.body_shape.get("required", ()), f"{route} should carry a version"
    assert {"token", "session"} <= set(schema()["components"]["securitySchemes"])
