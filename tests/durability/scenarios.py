"""How a person causes each kind of effect, how the outside counts it, and what they may be told.

To cover another kind, write a function like these and add it to `WAVES`.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from demo.model import Use
from infra.opencode.client import OpenCodeClient
from models.effects import EffectKind
from models.github.changes import ChangeKind
from tests.coding.scripts import write
from tests.coding.team import admin_job
from tests.durability.triggers import Moment, subjects_of
from tests.github.team import Team, reply_to
from tests.install import REPO
from tests.opencode.bot import answer
from tests.plugins.test_plugins import installed
from tests.review.pulls import FILES, Proposal, claim, set_policy

# The moments after which RepoDesk cannot know what happened.
CANNOT_LOOK = (Moment.AFTER_RESERVING, Moment.AFTER_ACCEPTING)
CAN_LOOK = (Moment.AFTER_RESERVING,)
CAN_REPEAT = ()  # it makes sure that the first came to nothing

_DOUBTED_CALL = "I was interrupted"


@dataclass
class Scene:
    subjects: str  # a query for the ids that its effect may be about
    begin: Callable[[], object]  # the person's last move before the effect
    received: Callable[[], int]  # by the outside service
    told: Callable[[], list[str]]
    result: str  # words of the message that reports success
    notice: str | None = None  # words of the message that admits doubt; None if the result comes anyway
    in_doubt: tuple[Moment, ...] = CANNOT_LOOK
    under_way: Callable[[], Awaitable[int]] | None = None  # counts instead of `received` before the kill


def in_chat(seat, *tables, **scene):
    def told():
        return [message.text for message in seat.bot_messages if not message.silent]

    return Scene(subjects_of(seat, *tables), told=told, **scene)


async def model_call(stage, name):
    seat, model = stage.install.member(), stage.install.model
    model.on(name, "The answer.")
    return in_chat(
        seat,
        begin=lambda: seat.say(name),
        received=lambda: len(model.calls_about(name)),
        result="The answer.",
        notice=_DOUBTED_CALL,
    )


async def transcription(stage, name):
    seat, model, audio = stage.install.member(), stage.install.model, name.encode()
    model.hears(audio, name)
    model.on(name, "The answer.")
    return in_chat(
        seat,
        begin=lambda: seat.attach("voice", audio, media_type="audio/ogg"),
        received=lambda: sum(recording.audio == audio for recording in model.recordings),
        result="The answer.",
        notice="I could not transcribe",
    )


async def telegram_send(stage, name):
    seat = stage.install.member()
    stage.install.model.on(name, "The answer.")
    return in_chat(
        seat,
        begin=lambda: seat.say(name),
        received=lambda: sum(message.text == "The answer." for message in seat.bot_messages),
        result="The answer.",
        notice="Telegram did not confirm",
    )


async def github_issue(stage, name):
    seat = stage.install.member()
    card = await stage.install.proposal(seat, name)
    return in_chat(
        seat,
        begin=lambda: seat.start_tap(card, "Approve"),
        received=lambda: sum(issue.title == name for issue in stage.install.repo.issues),
        result=f"Opened {REPO}#",
        notice="GitHub did not confirm",
        in_doubt=CAN_LOOK,
    )


async def github_comment(stage, name):
    install = stage.install
    seat, issue = install.member(), install.repo.open_issue("Rounding is off")
    install.model.on(name, Use("propose_comment", repo=REPO, number=issue.number, body="On it."), "Proposed.")
    seat.say(name)
    card, _ = await seat.next_message(), await seat.next_message()
    return in_chat(
        seat,
        begin=lambda: seat.start_tap(card, "Approve"),
        received=lambda: len(issue.comments),
        result=f"Commented on {REPO}#",
        notice="GitHub did not confirm",
        in_doubt=CAN_LOOK,
    )


# For each kind of change: the value that is asked for, and the stand-in's name for the write.
_CHANGES = {
    ChangeKind.LABEL: ("enhancement", "add_labels"),
    ChangeKind.UNLABEL: ("bug", "remove_label"),
    ChangeKind.ASSIGN: ("me", "add_assignees"),
    ChangeKind.UNASSIGN: ("token-owner", "remove_assignees"),
    ChangeKind.MILESTONE: ("v1", "update_issue"),
    ChangeKind.TITLE: ("Renamed", "update_issue"),
    ChangeKind.CLOSE: ("", "update_issue"),
    ChangeKind.REOPEN: ("", "update_issue"),
    ChangeKind.REQUEST_REVIEW: ("token-owner", "request_reviewers"),
    ChangeKind.READY: ("", "graphql"),
    ChangeKind.RERUN: ("", "rerun_failed_jobs"),
    ChangeKind.UPDATE_BRANCH: ("", "update_branch"),
    ChangeKind.REVIEW: ("A thought.", "create_review"),
    ChangeKind.REQUEST_CHANGES: ("Add a test.", "create_review"),
    ChangeKind.APPROVE: ("", "create_review"),
    ChangeKind.MERGE: ("", "merge_pull"),
}


_teams, _preparing = WeakKeyDictionary(), asyncio.Lock()


async def _merging_team(install):
    """One for all of an installation's changes. Hold `_preparing` while you use its chat."""
    if install not in _teams:
        team = _teams[install] = await Team.create(install)
        team.repo.milestones = ["v1"]
        await reply_to(team.admin, f"/github merging {team.repo.full_name} on")
    return _teams[install]


def _subject_for(kind, repo, name):
    """A pull request on which the change has yet to be made, and which no other scene's merge disturbs."""
    base = f"{name}-base"
    repo.commit({f"{name}.txt": name}, branch=name)
    repo.commit({"later.txt": name}, branch=base)
    pull = repo.open_pull(name, name, base=base, draft=kind is ChangeKind.READY)
    pull.labels, pull.assignees = ["bug"], [repo.github.user("token-owner")]
    pull.state = "closed" if kind is ChangeKind.REOPEN else "open"
    return pull, repo.fail_job(name, workflow=name).run if kind is ChangeKind.RERUN else pull


def change_of(kind):
    value, operation = _CHANGES[kind]

    async def scenario(stage, name):
        async with _preparing:
            team = await _merging_team(stage.install)
            seat, (pull, subject) = team.admin, _subject_for(kind, team.repo, name)
            asked = [{"action": kind, "number": pull.number, "value": value}]
            stage.install.model.on(name, Use("propose_changes", repo="shop", changes=asked), "Proposed.")
            seat.say(name)
            while "Approve" not in (card := await seat.next_message()).buttons or name not in card.text:
                pass
        hub, earlier = stage.install.github, len(stage.install.github.calls)

        def is_about_it(call):
            if operation == "graphql":
                return call.body["variables"].get("id") == pull.issue_json()["node_id"]
            return call.repo is team.repo and call.number() in (pull.number, subject.id)

        return Scene(
            f"SELECT id FROM approvals WHERE payload LIKE '%{name}%'",
            begin=lambda: seat.start_tap(card, "Approve"),
            received=lambda: sum(c.operation == operation and is_about_it(c) for c in hub.calls[earlier:]),
            told=lambda: [m.text for m in seat.bot_messages if m is not card and subject.html_url in m.links],
            result=": done.",
            notice="GitHub did not confirm",
            in_doubt=CAN_LOOK,
        )

    scenario.__name__ = f"github_{kind}"
    return scenario


github_label, github_merge = change_of(ChangeKind.LABEL), change_of(ChangeKind.MERGE)


async def plugin_call(stage, name):
    (folder := stage.install.folder / name).mkdir()
    plugin = await installed(stage.install, folder)
    await plugin.grant("write")
    card = await plugin.card(plugin.use("write", text=name))
    return in_chat(
        plugin.member,
        begin=lambda: plugin.member.start_tap(card, "Approve"),
        received=lambda: len(plugin.notes),
        result="Written.",
        notice="It may have acted",
    )


async def _task(stage, repo, *steps):
    """The task, and the tap that starts it."""
    job = await admin_job(stage.install, repo)
    job.codex(*steps)
    job.seat.say(f"/task {repo.full_name} {job.title}")
    card = await job.hear("Start this task?")
    return job, lambda: job.seat.start_tap(card, "Approve")


async def runner_start(stage, name):
    """A Codex dies with its worker, so another is started. Only one of them may reach the model."""
    job, approve = await _task(stage, stage.install.repo, "Nothing needs to change.")

    async def running():
        ((task_id,),) = await stage.install.sql(subjects_of(job.seat, "tasks"))
        return int(stage.has_sandbox_for(task_id))

    return in_chat(
        job.seat,
        "tasks",
        begin=approve,
        received=lambda: len(job.calls),
        under_way=running,
        result="Codex changed nothing",
        in_doubt=CAN_REPEAT,
    )


async def codex_call(stage, name):
    job, approve = await _task(stage, stage.install.repo, "Nothing needs to change.")
    job.codex("Nothing needs to change.", on="was interrupted")
    return in_chat(
        job.seat,
        "tasks",
        begin=approve,
        received=lambda: len(job.calls),
        result="Codex changed nothing",
        notice=_DOUBTED_CALL,
        in_doubt=(*CANNOT_LOOK, Moment.AFTER_RECORDING),  # the reply went to Codex alone
    )


async def git_push(stage, name):
    def pushes():
        calls = stage.install.github.calls_to("git_push")
        return sum(call.request.match_info["name"] == stage.pushed.name for call in calls)

    job, approve = await _task(stage, stage.pushed, write("work.txt", name), "Done.")
    earlier = pushes()
    return in_chat(
        job.seat,
        "tasks",
        begin=approve,
        received=lambda: pushes() - earlier,
        result="Opened pull request",
        in_doubt=CAN_REPEAT,
    )


async def pull_request(stage, name):
    job, approve = await _task(stage, stage.install.repo, write("work.txt", name), "Done.")
    return in_chat(
        job.seat,
        "tasks",
        begin=approve,
        received=lambda: sum(
            c.body["title"] == job.title for c in stage.install.github.calls_to("create_pull")
        ),
        result="Opened pull request",
        in_doubt=CAN_REPEAT,
    )


async def _on_a_pull(stage, received, **scene):
    team = await Team.create(stage.install, FILES)
    await set_policy(team.workspace, team.repo.full_name)
    change = Proposal(stage.install, team.repo, claim())
    return Scene(
        f"SELECT id FROM reviews WHERE workspace_id = '{team.workspace.id}'",
        begin=change.open,
        received=lambda: len(received(change)),
        told=lambda: [comment.body for comment in change.pull.comments],
        result="Divides by zero",
        **scene,
    )


async def review_call(stage, name):
    return await _on_a_pull(stage, lambda change: change.asked(), notice="did not finish")


async def review(stage, name):
    """If the review itself never went out, the summary comment still holds its findings."""
    return await _on_a_pull(stage, lambda change: change.reviews, in_doubt=CAN_LOOK)


async def telegram_topic(stage, name):
    """Always the same project, whose earlier topic is deleted, so that one OpenCode instance serves."""
    topics, seat = stage.install.group.topics, stage.bot.seat()
    for topic in topics.values():
        topic.deleted |= topic.name == "project"
    return in_chat(
        seat,
        "opencode_errands",
        begin=lambda: seat.say("/new project"),
        received=lambda: sum(topic.name == "project" and not topic.deleted for topic in topics.values()),
        result="is ready",
        notice="Telegram did not confirm the new topic",
    )


async def _session(stage, name):
    """In a folder of its own, because a second registration of one folder takes over its topic."""
    folder = stage.bot.machine.project(name, {"permission": {"bash": "ask"}})
    client = OpenCodeClient(stage.http, stage.tap.port, str(folder), None)
    session = await client.create_session(name)
    return client, session, await stage.bot.register(client, session.id)


async def opencode_prompt(stage, name):
    _, session, seat = await _session(stage, name)
    stage.bot.model.on(name, "The answer.")
    return in_chat(
        seat,
        "opencode_turns",
        begin=lambda: seat.say(name),
        received=lambda: stage.tap.sent.count(f"POST /session/{session.id}/prompt_async".encode()),
        result="The answer.",
        notice="OpenCode never began",
        in_doubt=CAN_LOOK,
    )


async def opencode_reply(stage, name):
    client, session, seat = await _session(stage, name)
    stage.bot.model.on(name, Use("bash", command="true", description="a command"), "It ran.")
    seat.say(name)
    card = await answer(seat, "asks to run a command")
    (request,) = [each for each in await client.pending_requests() if each.session_id == session.id]
    return in_chat(
        seat,
        "opencode_cards",
        begin=lambda: seat.start_tap(card, "Allow once"),
        received=lambda: stage.tap.sent.count(f"POST /permission/{request.id}/reply".encode()),
        result="Allowed once",
        notice="Your answer did not reach OpenCode",
        in_doubt=CAN_LOOK,
    )


# In the order in which they are brought to their moments. The slow ones go first, so that no other is held
# for long, and the send goes last, because while it is held no other message can leave.
WAVES = [
    {
        runner_start: EffectKind.RUNNER_START,
        codex_call: EffectKind.MODEL_CALL,
        git_push: EffectKind.GIT_PUSH,
        pull_request: EffectKind.PULL_REQUEST,
        review_call: EffectKind.MODEL_CALL,
        review: EffectKind.REVIEW,
        telegram_topic: EffectKind.TELEGRAM_TOPIC,
    },
    {
        model_call: EffectKind.MODEL_CALL,
        transcription: EffectKind.TRANSCRIPTION,
        github_issue: EffectKind.GITHUB_ISSUE,
        github_comment: EffectKind.GITHUB_COMMENT,
        github_label: EffectKind.GITHUB_CHANGE,
        github_merge: EffectKind.GITHUB_MERGE,
        plugin_call: EffectKind.PLUGIN_CALL,
        opencode_prompt: EffectKind.OPENCODE_PROMPT,
        opencode_reply: EffectKind.OPENCODE_REPLY,
    },
    {telegram_send: EffectKind.TELEGRAM_SEND},
]
SCENARIOS = {scenario: kind for wave in WAVES for scenario, kind in wave.items()}
# These share one path through the ledger with the two above. What differs is how each is found again.
OTHER_CHANGES = {
    change_of(kind): EffectKind.GITHUB_CHANGE
    for kind in ChangeKind
    if kind not in (ChangeKind.LABEL, ChangeKind.MERGE)
}
