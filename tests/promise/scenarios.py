"""How a person causes each kind of effect, how the outside counts it, and what they may be told.

To cover another kind, write a function like these and move the kind from `NOT_COVERED` to `SCENARIOS`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from demo.model import Use
from demo.telegram.seats import Seat
from models.effects import EffectKind
from tests.install import REPO
from tests.plugins.test_plugins import installed


@dataclass
class Scene:
    seat: Seat
    begin: Callable[[], object]  # the person's last move before the effect
    received: Callable[[], int]  # by the outside service
    result: str  # words of the message that reports success
    notice: str  # words of the message that admits doubt
    can_look: bool = False  # the service can be asked whether it happened
    subjects: tuple[str, ...] = ("runs", "approvals")  # the tables in which the effect's subject may be


async def model_call(install, name, folder):
    seat = install.member()
    install.model.on(name, "The answer.")
    return Scene(
        seat,
        begin=lambda: seat.say(name),
        received=lambda: len(install.model.calls_about(name)),
        result="The answer.",
        notice="I was interrupted",
    )


async def transcription(install, name, folder):
    seat, audio = install.member(), name.encode()
    install.model.hears(audio, name)
    install.model.on(name, "The answer.")
    return Scene(
        seat,
        begin=lambda: seat.attach("voice", audio, media_type="audio/ogg"),
        received=lambda: sum(recording.audio == audio for recording in install.model.recordings),
        result="The answer.",
        notice="I could not transcribe",
    )


async def telegram_send(install, name, folder):
    seat = install.member()
    install.model.on(name, "The answer.")
    return Scene(
        seat,
        begin=lambda: seat.say(name),
        received=lambda: sum(message.text == "The answer." for message in seat.bot_messages),
        result="The answer.",
        notice="Telegram did not confirm",
    )


async def github_issue(install, name, folder):
    seat = install.member()
    card = await install.proposal(seat, name)
    return Scene(
        seat,
        begin=lambda: seat.start_tap(card, "Approve"),
        received=lambda: sum(issue.title == name for issue in install.repo.issues),
        result=f"Opened {REPO}#",
        notice="GitHub did not confirm",
        can_look=True,
    )


async def github_comment(install, name, folder):
    seat, issue = install.member(), install.repo.open_issue("Rounding is off")
    install.model.on(name, Use("propose_comment", repo=REPO, number=issue.number, body="On it."), "Proposed.")
    seat.say(name)
    card, _ = await seat.next_message(), await seat.next_message()
    return Scene(
        seat,
        begin=lambda: seat.start_tap(card, "Approve"),
        received=lambda: len(issue.comments),
        result=f"Commented on {REPO}#",
        notice="GitHub did not confirm",
        can_look=True,
    )


async def plugin_call(install, name, folder):
    plugin = await installed(install, folder)
    await plugin.grant("write")
    card = await plugin.card(plugin.use("write", text=name))
    return Scene(
        plugin.member,
        begin=lambda: plugin.member.start_tap(card, "Approve"),
        received=lambda: len(plugin.notes),
        result="Written.",
        notice="It may have acted",
    )


SCENARIOS = {
    EffectKind.MODEL_CALL: model_call,
    EffectKind.TRANSCRIPTION: transcription,
    EffectKind.TELEGRAM_SEND: telegram_send,
    EffectKind.GITHUB_ISSUE: github_issue,
    EffectKind.GITHUB_COMMENT: github_comment,
    EffectKind.PLUGIN_CALL: plugin_call,
}
NOT_COVERED = {
    EffectKind.TELEGRAM_TOPIC,
    EffectKind.GIT_PUSH,
    EffectKind.PULL_REQUEST,
    EffectKind.REVIEW,
    EffectKind.RUNNER_START,
    EffectKind.OPENCODE_PROMPT,
    EffectKind.OPENCODE_REPLY,
}
