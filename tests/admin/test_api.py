import asyncio

from tests.admin.client import Api, another_operator, operator


async def test_a_token_from_the_command_line_opens_the_default_workspace(repodesk):
    made = await repodesk.run("token", "create")

    (token,) = made.stdout.splitlines()
    assert (await Api(repodesk, token).get("/workspaces/default"))["name"] == "Default"
    assert token not in await repodesk.dump()


async def test_of_two_writes_at_one_version_only_one_is_taken(repodesk):
    team = await (await another_operator(repodesk)).new_workspace()

    replies = await asyncio.gather(
        *(team.send("PATCH", json={"version": 1, "name": f"N{n}"}) for n in range(6))
    )

    assert sorted(reply.status for reply in replies) == [200] + [409] * 5
    assert await team.get() == next(reply.body for reply in replies if reply.status == 200)
    assert {reply.body["type"] for reply in replies if reply.status == 409} == {"urn:repodesk:stale"}


async def test_a_page_is_not_shifted_by_rows_that_arrive_meanwhile(repodesk):
    team = await (await another_operator(repodesk)).new_workspace()
    for user_id in range(1, 6):
        await team.post("/members", {"user_id": user_id})

    first = await team.get("/members", limit=2)
    await team.post("/members", {"user_id": 6})
    rest = await team.items("/members", limit=2, cursor=first["next_cursor"])

    assert [member["user_id"] for member in first["items"] + rest] == [5, 4, 3, 2, 1]


async def test_every_kind_of_bad_request_gets_a_problem_document_that_names_the_cause(repodesk):
    team = await (await operator(repodesk)).new_workspace()
    as_json = {"Content-Type": "application/json"}
    cases = [
        (422, "nmae", team.send("PATCH", json={"version": 1, "nmae": "x"})),
        (422, "version", team.send("PATCH", json={"name": "x"})),
        (422, "name cannot be null", team.send("PATCH", json={"version": 1, "name": None})),
        (422, "time zone", team.send("PATCH", json={"version": 1, "timezone": "../etc"})),
        (422, "name", team.send("PATCH", json={"version": 1, "name": "half \ud800"})),
        (422, "JSON", team.send("PATCH", data="{", headers=as_json)),
        (400, "body", team.send("PATCH", data="[" * 100_000, headers=as_json)),
        (413, "1 MiB", team.send("PATCH", json={"name": "x" * 2**20})),
        (422, "cursor", team.send("GET", "/members", cursor="next")),
        (422, "limit", team.send("GET", "/members", limit=201)),
        (404, "Not Found", team.send("GET", "/nothing")),
        (405, "Not Allowed", team.send("PUT")),
        (404, "no such workspace", team.api.send("GET", "/workspaces/a%00b")),
        (409, "slug is taken", team.api.send("POST", "/workspaces", {"name": "x", "slug": " Default "})),
        (401, "token create", Api(repodesk).send("GET", "/workspaces")),
    ]
    for status, cause, request in cases:
        reply = await request
        assert (reply.status, reply.body["status"]) == (status, status), reply
        assert reply.headers["Content-Type"] == "application/problem+json"
        assert cause in reply.body["detail"]
    assert (await team.get())["version"] == 1
