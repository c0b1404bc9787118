import asyncio

from tests.admin.client import Api, another_operator


def create(api, key, label="script"):
    return api.send("POST", "/operator/tokens", {"label": label}, headers={"Idempotency-Key": key})


async def labels(api):
    return sorted(token["label"] for token in await api.items("/operator/tokens") if token["label"])


async def test_repeats_get_the_first_answer_whose_secret_is_not_stored_readable(repodesk):
    api = await another_operator(repodesk)

    replies = [*await asyncio.gather(*(create(api, "one") for _ in range(5))), await create(api, "one")]

    assert {(reply.status, reply.body["token"]) for reply in replies} == {(201, replies[0].body["token"])}
    assert await labels(api) == ["script"]
    assert replies[0].body["token"] not in await repodesk.dump()


async def test_a_key_belongs_to_one_request_of_one_credential(repodesk):
    api, other = await another_operator(repodesk), await another_operator(repodesk)
    first = await create(api, "shared")

    changed = await create(api, "shared", "another label")
    assert (changed.status, changed.body["errors"][0]["field"]) == (422, "Idempotency-Key")
    assert (await create(api, "x" * 256)).status == 422
    assert (await create(other, "shared")).body["token"] != first.body["token"]
    await api.delete("/session")
    assert (await create(api, "shared")).status == 401
    assert (await create(Api(repodesk), "shared")).status == 401


async def test_invalid_input_frees_its_key_and_an_interrupted_request_is_not_repeated(repodesk):
    api = await another_operator(repodesk)
    assert (await create(api, "again", "")).status == 422
    assert (await create(api, "again")).status == 201
    await repodesk.sql(
        "UPDATE idempotency_keys SET response = NULL, created_at = now() - interval '2 minutes' "
        "WHERE id = (SELECT id FROM idempotency_keys ORDER BY id DESC LIMIT 1)"
    )

    repeat = await create(api, "again")

    assert (repeat.status, "interrupted" in repeat.body["detail"]) == (409, True)
    assert await labels(api) == ["script"]
