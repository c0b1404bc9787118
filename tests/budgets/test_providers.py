import pytest

from demo.model import ModelStandIn, Say, Usage, Use
from tests.admin.client import another_operator, operator
from tests.budgets.teams import ask, new_team, question
from tests.install import REPO

LOOK = Use("list_files", repo=REPO, path="")


@pytest.fixture
async def model():
    async with ModelStandIn(api_key="sk-second-provider-key", model="maker/custom:1") as model:
        yield model


async def test_a_provider_is_added_as_typed_discovered_tried_and_selected(repodesk, model):
    model.models["gpt-4o-mini"] = {"context_length": 50_000}
    model.models["priced"] = {"pricing": {"prompt": "0.000002", "completion": "0.000004"}}
    api = await operator(repodesk)
    typed = {"base_url": f" {model.base_url}/chat/completions/ ", "api_key": f' "{model.api_key}"\n'}
    provider = await api.post("/providers", {"name": "Second", "api": "responses", **typed})
    path = f"/providers/{provider['id']}"

    assert await api.post(f"{path}/discover") == {"models": 4, "priced_by_provider": 1}

    listed = {each["model"]: each["figures"] for each in await api.items(f"{path}/models", limit=3)}
    assert list(listed) == sorted(model.models)
    assert [f["source"] for f in listed["gpt-4o-mini"].values()] == ["genai-prices", "provider", "default"]
    assert listed["priced"]["prices"]["value"]["output"] == "4"
    assert listed[model.model] == {
        "prices": None,
        "context_window": None,
        "max_output_tokens": {"value": 16_384, "source": "default"},
    }
    assert (await api.post(f"{path}/test", {"model": model.model}))["ok"]
    assert "does not know" in (await api.post(f"{path}/test", {"model": "other"}))["detail"]

    team = await api.new_workspace()
    member, text = await team.member(), question(model, "From the second.")
    assert "No model is set up" in await ask(member, text)
    choice = {"version": 0, "provider_id": provider["id"], "model": model.model, "thinking": "high"}
    await team.put("/models/chat", choice)
    assert (await team.send("PUT", "/models/chat", choice)).status == 409
    assert await ask(member, text) == "From the second."
    body = model.calls_about(text)[0].body
    assert (body["store"], body["reasoning"], body["max_output_tokens"]) == (
        False,
        {"effort": "high"},
        16_384,
    )


async def test_a_key_is_write_only_and_never_follows_a_new_address(repodesk, model):
    team = await new_team(repodesk, model)
    api, path = team.api, team.provider
    await ask(await team.member(), question(model, "Done."))
    moved = await api.send("PATCH", path, {"version": 1, "base_url": repodesk.model.base_url})
    assert moved.status == 422 and moved.body["errors"][0]["field"] == "api_key"
    refused = await api.send("PATCH", path, {"version": 1, "api_key": f"{model.api_key} and more"})

    shown = [refused.body, await api.get(path), await api.items("/credentials"), await team.items("/charges")]
    everything = f"{shown}{await repodesk.dump()}{repodesk.output}"
    assert model.api_key not in everything and model.api_key.encode().hex() not in everything

    await api.put(path.replace("providers", "credentials"), {"version": 1, "api_key": "sk-wrong"})
    assert "rejected the API key" in (await api.send("POST", f"{path}/discover")).body["detail"]


async def test_a_run_keeps_its_model_prices_and_exchange_rate(repodesk, model):
    model.models["later"] = {}
    team = await new_team(
        repodesk, model, prices={"input": 7, "output": 70, "currency": "cny", "per_dollar": "7"}
    )
    member, usage = await team.member(), Usage(1000, 100)

    async def change_everything(call):
        prices = {"input": 7, "output": 70, "currency": "CNY", "per_dollar": "1"}
        await team.api.put(f"{team.provider}/models/{model.model}/override", {"version": 1, "prices": prices})
        await team.put("/models/chat", {"version": 1, "provider_id": team.provider[-36:], "model": "later"})
        return Say(uses=[LOOK], usage=usage)

    await ask(member, question(model, change_everything, Say("Done.", usage=usage)))
    assert [charge["amount"] for charge in await team.items("/charges")] == ["0.002", "0.002"]
    await ask(member, question(model, "Done."))
    assert [call.body["model"] for call in model.calls] == [model.model, model.model, "later"]


async def test_a_run_stops_if_its_endpoint_is_changed_under_it(repodesk, model):
    team = await new_team(repodesk, model)

    async def move(call):
        await team.api.change(team.provider, base_url=repodesk.model.base_url, api_key=repodesk.model.api_key)
        return LOOK

    text = question(model, move, "Never said.")
    assert "provider was changed" in await ask(await team.member(), text)
    assert len(model.calls) == 1 and not repodesk.model.calls_about(text)


async def test_the_output_is_fitted_to_the_context_window(repodesk, model):
    model.context_limit = 16_000
    team = await new_team(repodesk, model, limits={"context_window": 16_000})
    assert await ask(await team.member(), question(model, "It fits.")) == "It fits."


async def test_a_provider_in_use_or_from_the_settings_cannot_be_removed(repodesk, model):
    team = await new_team(repodesk, model)
    assert "in use" in (await team.api.send("DELETE", team.provider, version=1)).body["detail"]
    await team.delete("/models/chat", version=1)
    await team.api.delete(team.provider, version=1)

    default = await team.api.workspace()
    chat = await default.get("/models/chat")
    assert (chat["model"], chat["from_settings"]) == (repodesk.model.model, True)
    assert (await default.send("DELETE", "/models/chat", version=chat["version"])).status == 409
    assert (await team.api.send("DELETE", f"/providers/{chat['provider_id']}", version=1)).status == 409


async def test_another_operator_spends_on_a_provider_only_while_it_is_given(repodesk, model):
    mine = await new_team(repodesk, model)
    other = await another_operator(repodesk)
    theirs = await other.new_workspace()
    member, text = await theirs.member(), question(model, "On loan.")
    choice = {"version": 0, "provider_id": mine.provider[-36:], "model": model.model}
    assert await other.items("/providers") == []
    assert (await theirs.send("PUT", "/models/chat", choice)).status == 404

    grant = await mine.api.post(f"{mine.provider}/grants", {"operator": other.name})
    await theirs.put("/models/chat", choice)
    assert await ask(member, text) == "On loan."
    assert (await other.send("PATCH", mine.provider, {"version": 1, "name": "Mine"})).status == 403
    assert await other.items("/credentials") == []

    await mine.api.delete(f"{mine.provider}/grants/{grant['id']}")
    assert "No model is set up" in await ask(member, text)
    assert await ask(await mine.member(), text) == "On loan."
