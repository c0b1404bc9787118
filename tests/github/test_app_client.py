import pytest
from pydantic import SecretStr

from infra.github.apps import as_app, create_installation_token, get_app, list_user_repositories
from infra.github.issues import create_issue
from infra.github.oauth import Pending, redeem_device_code, refresh_tokens, request_device_code
from infra.github.repositories import get_permission, get_repository
from models.failures import Refused
from models.github.types import Account, GitHubCause, Permission, Scope


@pytest.fixture
def app(hub):
    return hub.create_app()


async def test_an_installation_token_reaches_one_repository_with_one_scope(hub, repo, client, app):
    installation = app.install(repo, hub.add_repository("acme/secret"))
    signed = as_app(client, app.id, SecretStr(app.private_key))

    async def session(scope):
        return client.using((await create_installation_token(signed, installation.id, repo.id, scope)).token)

    await create_issue(await session(Scope.WRITE_ISSUES), "acme/shop", "Title", "")
    with pytest.raises(Refused, match=GitHubCause.FORBIDDEN):
        await create_issue(await session(Scope.READ), "acme/shop", "Title", "")
    with pytest.raises(Refused, match=GitHubCause.NOT_FOUND):
        await get_repository(await session(Scope.READ), "acme/secret")
    assert [issue.user.login for issue in repo.issues] == [f"{(await get_app(signed)).slug}[bot]"]


async def test_a_login_that_passed_to_another_account_has_no_permission(hub, repo, session):
    repo.collaborators["member"] = "maintain"
    member = Account(id=hub.user("member").id, login="member")

    assert await get_permission(session, "acme/shop", member) == Permission.WRITE
    assert await get_permission(session, "acme/shop", Account(id=1, login="member")) == Permission.NONE


async def test_the_device_flow_waits_slows_down_and_refreshes_once(hub, repo, client, app):
    app.device_interval = 60
    installation = app.install(repo, hub.add_repository("acme/secret"))
    repo.collaborators["member"] = "read"
    code = await request_device_code(client, app.client_id)

    assert await redeem_device_code(client, app.client_id, code.device_code) == Pending()
    assert await redeem_device_code(client, app.client_id, code.device_code) == Pending(interval=65)
    app.enter_code(code.user_code, "member")
    app.device_codes[0].interval = 0
    first = await redeem_device_code(client, app.client_id, code.device_code)
    second = await refresh_tokens(client, app.client_id, first.refresh_token)

    reached = [
        (found.installation_id, found.info.full_name)
        async for found in list_user_repositories(client.using(second.access_token))
    ]
    assert reached == [(installation.id, "acme/shop")]
    with pytest.raises(Refused, match=GitHubCause.SIGN_IN_EXPIRED):
        await refresh_tokens(client, app.client_id, first.refresh_token)
