"""What people ask for, how often, and what each of them waits to hear."""

import contextlib
import random
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from bench.soak.cluster import Cluster
from bench.soak.requests import Ending, GaveUp, Request
from demo.model import Call, Say, Use
from tests.install import REPO

_COMMANDS = {"/help": "All commands", "/repos": "I can read", "/usage": "Usage of", "/start": "Just ask"}
_SLOW_PACE = 0.25  # seconds a word: some calls must be in flight whenever a process dies
_FILLER = "The total is the sum of the prices, with the tax."
# An hour passes, once, however often this is repeated.
_MAKE_DUE = """
    UPDATE automations SET next_at = now() WHERE topic_id = $1 AND next_at > now()
    AND NOT EXISTS (SELECT FROM occurrences WHERE automation_id = automations.id)
"""


async def question(cluster: Cluster, request: Request) -> None:
    cluster.install.model.on(request.tag, f"{request.answer} {_FILLER}")
    await _answered(request)


async def slow_question(cluster: Cluster, request: Request) -> None:
    cluster.install.model.on(request.tag, Say(f"{request.answer} {_FILLER}", pace=_SLOW_PACE))
    await _answered(request)


async def long_answer(cluster: Cluster, request: Request) -> None:
    paragraphs = [f"Point {number}. {_FILLER * 9}" for number in range(12)]
    cluster.install.model.on(request.tag, "\n\n".join([request.answer, *paragraphs, "That is all."]))
    await _answered(request)
    await request.hear("That is all.")


async def two_in_a_row(cluster: Cluster, request: Request) -> None:
    """In a private topic the second waits for the first."""
    model = cluster.install.model
    model.on(request.tag, Say(f"{request.answer} First.", delay=0.5))
    model.on(f"{request.tag} And then?", f"{request.answer} Second.")
    request.ask(request.tag)
    request.ask(f"{request.tag} And then?")
    with contextlib.suppress(GaveUp):
        await request.hear("First.")
        await request.hear("Second.")
        return
    if request.ending is not Ending.LOST and not any("First." in m.text for m in request.seat.bot_messages):
        await request.hear("Second.")
    raise GaveUp


async def tool_question(cluster: Cluster, request: Request) -> None:
    uses = [Use("search_code", repo=REPO, query="TAX_RATE"), Use("read_file", repo=REPO, path="shop/cart.py")]
    cluster.install.model.on(request.tag, uses, f"{request.answer} See shop/cart.py:4.")
    await _answered(request)


async def command(_: Cluster, request: Request) -> None:
    name = random.Random(request.tag).choice(list(_COMMANDS))
    request.say(name)
    await request.hear(_COMMANDS[name])


async def voice(cluster: Cluster, request: Request) -> None:
    model, audio = cluster.install.model, request.tag.encode()
    model.hears(audio, request.tag)
    model.on(request.tag, request.answer)
    request.questions += 1
    request.moved()
    request.seat.attach("voice", audio, media_type="audio/ogg")
    await request.hear(request.answer)


async def issue(cluster: Cluster, request: Request) -> None:
    await _approve(cluster, request, Use("propose_issue", repo=REPO, title=request.tag), "Open this issue?")
    await request.hear(f"Opened {REPO}#")


async def comment(cluster: Cluster, request: Request) -> None:
    number = cluster.install.repo.open_issue("Rounding is off").number
    use = Use("propose_comment", repo=REPO, number=number, body=request.tag)
    await _approve(cluster, request, use, "Post this comment?")
    await request.hear(f"Commented on {REPO}#")


async def reminder(cluster: Cluster, request: Request) -> None:
    when = {"repeat": "once", "in_minutes": 60, "timezone": "UTC"}
    use = Use("propose_automation", task="reminder", text=request.tag, **when)
    await _approve(cluster, request, use, "Set up this automation?")
    await request.hear("Approved and done.")
    await cluster.sql(_MAKE_DUE, request.seat.topic_id)
    request.moved()
    await request.hear(f"Reminder: {request.tag}")


async def _answered(request: Request) -> None:
    request.ask(request.tag)
    await request.hear(request.answer)


async def _approve(cluster: Cluster, request: Request, use: Use, asking: str) -> None:
    def report(call: Call) -> str:
        result = call.tool_results[0]
        return request.answer if result.startswith("The person") else f"I could not propose it: {result}"

    cluster.install.model.on(request.tag, use, report)
    await _answered(request)
    card = await request.hear(asking)
    request.approved = True
    for _ in range(2):  # an impatient thumb
        request.tap(card, "Approve")


@dataclass(frozen=True)
class Kind:
    play: Callable[[Cluster, Request], Awaitable[None]]
    in_fifty: int
    calls: tuple[str, ...] = ("chat",)  # what it may call outside, besides sending messages
    in_group: bool = True  # may be asked there


KINDS = [
    Kind(question, 19),
    Kind(slow_question, 7),
    Kind(command, 10, ()),
    Kind(tool_question, 4),
    Kind(long_answer, 1),
    Kind(two_in_a_row, 1, in_group=False),
    Kind(voice, 2, ("transcription",), in_group=False),
    Kind(issue, 3, ("create_issue", "editMessageText")),
    Kind(comment, 2, ("create_comment", "editMessageText")),
    Kind(reminder, 1, ("chat", "editMessageText")),
]


def dealt(chance: random.Random) -> Iterator[Kind]:
    """From a shuffled deck, so that even a short run has every kind."""
    deck = [kind for kind in KINDS for _ in range(kind.in_fifty)]
    while True:
        yield from chance.sample(deck, len(deck))


async def play(cluster: Cluster, kind: Kind, request: Request) -> None:
    with contextlib.suppress(GaveUp):
        await kind.play(cluster, request)
        request.ending = Ending.ANSWERED
    request.ended_at = time.monotonic()
