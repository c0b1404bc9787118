"""An installation that has been used, so that every page has something to show."""

import asyncio
import sys
from pathlib import Path
from uuid import UUID

from demo.model import Say, Use
from demo.standin import Answer
from infra.db.database import open_database
from models.coding.tables import Stage, Task
from models.opencode.tables import Binding, Turn, TurnState
from models.review.findings import Fault
from models.review.tables import Finding, PullReview, ReviewedPull, ReviewState, Trigger
from models.rows import now
from tests.admin.client import new_user_id, operator, reply_to
from tests.budgets.teams import PRICES, set_budget
from tests.install import GROUP, OWNER, REPO, eventually

MARKUP = "<img src=x onerror=alert(1)>"
PRIVATE = "between the two of us"
SKILL = "---\nname: release-notes\ndescription: Write release notes\n---\nList what changed.\n"


async def _serve(install):
    await install.start(TELEGRAM_ALLOWED_USERS=f"{OWNER},1001,1002,1003")


async def furnish(install, start=_serve):
    await start(install)
    team = await (await operator(install)).workspace()
    await _configure(install, team)
    await _talk(install, team)
    await _add_past_work(install, team)
    spent = (await team.get("/usage"))["total"]
    await set_budget(team, per_month=f"{(float(spent['spent']) + float(spent['held'])) / 0.9:.6f}")
    return team


async def _configure(install, team):
    api = team.api
    ((provider,), (repository,)) = await api.items("/providers"), await team.items("/repositories")
    path = f"/providers/{provider['id']}"
    await api.put(f"{path}/models/{install.model.model}/override", {"version": 0, "prices": PRICES})
    await api.post(f"{path}/discover")
    await api.post(
        "/providers", {"name": MARKUP, "base_url": install.model.base_url, "api_key": install.model.api_key}
    )
    await api.post("/deployment/operators", {"name": "colleague"})
    await team.post("/members", {"user_id": 4242, "name": MARKUP})
    await team.post("/invitations", {})
    await team.post(
        "/coding-policies", {"repository_id": repository["id"], "rules": {"checks": ["make test"]}}
    )
    await team.post("/review-policies", {"repository_id": repository["id"]})
    await team.post("/skills", {"files": {"SKILL.md": SKILL}})
    path = f"/instructions/{(await team.post('/instructions', {'text': 'Be brief.'}))['id']}"
    approved = await team.post(
        f"{path}/approve", {"version": (await team.get(path))["version"], "revision": 1}
    )
    await team.post(f"{path}/revisions", {"version": approved["version"], "text": f"Be brief.\n{MARKUP}"})
    command = [sys.executable, str(Path(__file__).parents[1] / "plugins/notes_server.py")]
    server = {"command": command, "env": {"NOTES": str(install.folder)}}
    plugin = await api.post("/plugins", {"name": "notes", "server": server, "timeout_seconds": 200})
    await api.post(f"/plugins/{plugin['id']}/discover")


async def _talk(install, team):
    model, in_group = install.model, install.group.seat(OWNER, topic_id=7)
    model.on(PRIVATE, f"Yes, {PRIVATE}.")
    model.on("doomed", Say("Half of an answer", cut=True))
    await asyncio.gather(reply_to(install.member(), PRIVATE), reply_to(install.member(), "doomed"))
    await reply_to(install.telegram.private(new_user_id()), "let me in")
    install.telegram.push({"message": {"message_id": "?", "chat": []}})
    await install.proposal(install.member(), "Totals round down")
    await reply_to(in_group, f"/remember Prices are in cents {MARKUP}")
    await team.post(
        "/automations",
        {
            "user_id": OWNER,
            "plan": {"task": "recap", "repeat": "daily", "time": "9:00", "timezone": "Europe/Berlin"},
        },
    )
    await install.owner.tap(await install.owner.next_message(), "Approve")
    await eventually(lambda: team.items("/automations"))
    install.telegram.inject("sendMessage", Answer(502))
    install.owner.say("/help")
    await eventually(lambda: team.items("/effects", state="unknown", kind="telegram_send"))
    reading = Use("read_file", repo=REPO, path="shop/cart.py")
    model.on(
        "the total",
        Use("search_code", repo=REPO, query="total"),
        reading,
        "`total` sums prices, then adds tax.",
    )
    await reply_to(in_group, "/ask How is the total computed?")
    await install.idle()


async def _add_past_work(install, team):
    """Written as rows: the programs that would make them are slow, and have tests of their own."""
    repository_id = UUID((await team.items("/repositories"))[0]["id"])
    by = {"workspace_id": UUID(team.id), "user_id": OWNER, "chat_id": GROUP}
    texts = {"key": "past", "title": MARKUP, "body": "", "base_branch": "main", "branch": "repodesk/past"}
    async with open_database(install.database_url) as db, db.transaction() as tx:
        await tx.insert(Task(**by, **texts, repository_id=repository_id, stage=Stage.MERGED, ended_at=now()))
        session = await tx.insert(Binding(**by, topic_id=9, name="Checkout", host="laptop"))
        await tx.insert(Turn(**by, binding_id=session.id, state=TurnState.ANSWERED, ended_at=now()))
        ours, url = {"workspace_id": by["workspace_id"]}, f"https://github.com/{REPO}/pull/7"
        pull = await tx.insert(ReviewedPull(**ours, repository_id=repository_id, number=7, url=url))
        ended = {"trigger": Trigger.CHAT, "state": ReviewState.PUBLISHED, "ended_at": now()}
        review = await tx.insert(PullReview(**by, **ended, key="past", pull_id=pull.id, head="a" * 40))
        place = {"path": "shop/cart.py", "side": "RIGHT", "start_line": 1, "end_line": 1, "quote": "TAX_RATE"}
        fault = Fault(place=place, severity="high", title=MARKUP, failure="It rounds down.")
        await tx.insert(Finding(**ours, pull_id=pull.id, review_id=review.id, number=1, fault=fault))
