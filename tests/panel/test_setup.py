import re
import socket

import pytest
from playwright.async_api import expect

from tests.admin.client import PASSWORD, operator, reply_to
from tests.install import REPO
from tests.panel.empty import empty


@pytest.mark.slow
async def test_an_empty_install_is_set_up_in_a_browser_and_answers_without_a_restart(install, tab):
    empty(install)
    model, page = install.model, tab.page
    serving = await install.start()
    await page.goto(re.search(r"http\S+/admin/claim/\w+", serving.stdout)[0])
    findings = await tab.inspect("claim")
    await tab.submit_twice({"Name": "owner", "Password": PASSWORD, "Again": PASSWORD})

    await tab.sees("@BotFather")
    await tab.submit({"Token": "123456:revoked-long-ago"}, refused=422)
    await tab.sees_beside("Token", "Telegram does not accept")
    await tab.submit({"Token": f' "{install.telegram.token}" '})

    await tab.submit({"Name": "Stand-in", "Base URL": "example.com/v1"}, refused=422)
    await tab.sees_beside("Base URL", "http")
    await expect(page.get_by_label("Name")).to_have_value("Stand-in")
    findings += await tab.inspect("refused")
    await tab.submit({"Base URL": model.base_url, "API key": "wrong"}, refused=422)
    await tab.sees_beside("API key", "key")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1"
        await tab.submit({"Base URL": dead, "API key": model.api_key}, refused=422)
    await tab.sees_beside("Base URL", "Nothing answers")
    await tab.sees_beside("API key", "What you typed before is kept")
    assert model.api_key not in await page.content()
    await tab.submit_twice({"Base URL": f"{model.base_url}/"})
    await expect(page.get_by_role("link", name="Edit")).to_have_count(1)
    await expect(page.locator(f"datalist option[value='{model.model}']")).to_have_count(1)
    findings += await tab.inspect("setup-model")
    await tab.submit({"Model": "no-such-model"}, refused=422)
    await tab.sees_beside("Model", "does not know that model")
    await tab.submit({"Model": model.model})

    await tab.sees("Create a GitHub App")
    await tab.submit({"Token": install.github.token})
    await tab.sees("The token of")
    await tab.submit({"Name": f"https://github.com/{REPO}/"})

    await tab.click("Make my owner link")
    await expect(page.get_by_alt_text("QR code")).to_be_visible()
    findings += await tab.inspect("owner-link")
    await reply_to(install.owner, await page.locator("code").inner_text())
    await tab.sees("Sign in again")
    findings += await tab.inspect("sign-in")
    await tab.submit({"Name": "owner", "Password": PASSWORD})
    await (await operator(install)).change("/deployment", paused=True)
    await page.get_by_role("button", name="Activate").click()
    await tab.sees("ready, but not active")
    await tab.click("Continue")
    await expect(page.get_by_role("button", name="Activate")).to_have_count(0)
    await tab.click("Resume")
    await tab.sees("Your bot is ready")

    assert "def sign_in" in await reply_to(install.owner, "Where is sign_in defined?")
    await tab.go("Work")
    await expect(page.locator("tbody")).to_contain_text("answered")
    assert findings == []
    stored = await install.dump() + install.output
    assert not any(
        secret in stored for secret in (model.api_key, install.telegram.token, install.github.token)
    )
