"""How a person causes each kind of effect, how the outside counts it, and what they may be told.

To cover another kind, write a function like these and add it to `WAVES`.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from demo.model import Use
from infra.opencode.client import OpenCodeClient
from models.effects import EffectKind
from tests.coding.scripts import write
from tests.coding.team import admin_job
from tests.durability.triggers import Moment, subjects_of
from tests.github.team import Team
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
    proposal = Proposal(stage.install, team.repo, claim())
    return Scene(
        f"SELECT id FROM reviews WHERE workspace_id = '{team.workspace.id}'",
        begin=proposal.open,
        received=lambda: len(received(proposal)),
        told=lambda: [comment.body for comment in proposal.pull.comments],
        result="Divides by zero",
        **scene,
    )


async def review_call(stage, name):
    return await _on_a_pull(stage, lambda proposal: proposal.asked(), notice="did not finish")


async def review(stage, name):
    """If the review itself never went out, the summary comment still holds its findings."""
    return await _on_a_pull(stage, lambda proposal: proposal.reviews, in_doubt=CAN_LOOK)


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
        plugin_call: EffectKind.PLUGIN_CALL,
        opencode_prompt: EffectKind.OPENCODE_PROMPT,
        opencode_reply: EffectKind.OPENCODE_REPLY,
    },
    {telegram_send: EffectKind.TELEGRAM_SEND},
]
SCENARIOS = {scenario: kind for wave in WAVES for scenario, kind in wave.items()}
