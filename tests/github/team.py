"""A team that reaches GitHub through the App, for any test that needs one."""

import itertools
import re

from demo.model import Use
from tests.admin.client import operator
from tests.budgets.teams import new_team

_numbers = itertools.count(1)


async def enter_app(install):
    """The installation's GitHub App, entered on first use. Clear its `webhook_url` to poll."""
    if app := install.github.github_app:
        return app
    app = install.github.create_app()
    app.webhook_url, app.device_interval = f"{install.url}/webhooks/github", 0
    keys = {name: getattr(app, name) for name in ("private_key", "client_secret", "webhook_secret")}
    await (await operator(install)).put("/github/app", {"version": 0, "app_id": app.id, **keys})
    return app


async def reply_to(seat, text):
    seat.say(text)
    return (await seat.next_message()).text


async def ask_for_code(seat):
    return re.search(r"\b[0-9A-F]{4}-[0-9A-F]{4}\b", await reply_to(seat, "/github connect"))[0]


async def sign_in(install, seat, login):
    """The person proves that they are `login`. Returns what the bot says then."""
    install.github.github_app.enter_code(await ask_for_code(seat), login)
    return (await seat.next_message()).text


class Team:
    """A workspace whose `admin` has connected `repo`, in an organization of its own."""

    @classmethod
    async def create(cls, install, files=None):
        team = cls()
        team.install, team.app = install, await enter_app(install)
        team.workspace = await new_team(install)
        team.organization = f"org-{next(_numbers)}"
        team.repo = team.add_repository("shop", files)
        team.installation = team.app.install(team.repo)
        await install.github.webhooks.settled()
        team.admin = await team.person("admin", role="admin")
        assert "Added" in await reply_to(team.admin, "/github sync")
        return team

    def add_repository(self, name, files=None):
        return self.install.github.add_repository(f"{self.organization}/{name}", files)

    async def person(self, permission, role="member"):
        """The private chat of a new member, whose GitHub account `seat.login` has this permission, if any."""
        seat = await self.workspace.member(role)
        seat.login = f"user-{seat.user_id}"
        if permission:
            self.repo.collaborators[seat.login] = permission
        assert "Connected as" in await sign_in(self.install, seat, seat.login)
        return seat


async def tool_results(install, seat, *uses):
    """What the model is given when it makes these calls side by side for this person."""
    question = f"question {next(_numbers)} about GitHub"
    install.model.on(question, list(uses), "Here you are.")
    seat.say(f"/ask {question}")
    assert "Here you are." in (await seat.next_message()).text
    return install.model.calls_about(question)[-1].tool_results


async def tool_result(install, seat, tool, **arguments):
    return (await tool_results(install, seat, Use(tool, **arguments)))[0]


async def proposal(install, seat, tool, **arguments):
    """The approval card that this call shows."""
    question = f"question {next(_numbers)} about GitHub"
    install.model.on(question, Use(tool, **arguments), "Please check the card.")
    seat.say(f"/ask {question}")
    messages = [await seat.next_message(), await seat.next_message()]
    return next(message for message in messages if "Approve" in message.buttons)
