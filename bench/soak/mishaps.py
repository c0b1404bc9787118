"""What goes wrong between RepoDesk and the outside services: one seeded mishap for some of the requests."""

import json
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from bench.soak.cluster import Cluster
from bench.soak.mix import Kind
from bench.soak.requests import Request
from demo.model import Cut
from demo.standin import Answer, Fault, HangUp, Payload, StandIn
from demo.telegram.server import refusal, too_many_requests

_SHARE = 0.2


class Trouble(StrEnum):
    RATE_LIMIT = "429"
    SERVER_ERROR = "5xx"
    LOST_REPLY = "lost reply"
    CUT_STREAM = "cut stream"
    REDELIVERY = "redelivered update"


_Choices = list[tuple[Trouble, Callable[..., Fault]]]
_BUSY = partial(Answer, 429, {"message": "Rate limit reached"}, {"retry-after": "1"})
_LOST: _Choices = [(Trouble.LOST_REPLY, HangUp), (Trouble.LOST_REPLY, partial(HangUp, after=True))]
_FAILED: _Choices = [(Trouble.SERVER_ERROR, partial(Answer, 502, after=after)) for after in (False, True)]
_TELEGRAM: _Choices = [
    (Trouble.RATE_LIMIT, partial(too_many_requests, 1)),
    *((Trouble.SERVER_ERROR, partial(refusal, "Bad Gateway", 502, after=after)) for after in (False, True)),
    *_LOST,
]
_PLAIN: _Choices = [(Trouble.RATE_LIMIT, _BUSY), *_FAILED, *_LOST]
_CHOICES: dict[str, _Choices] = {
    "update": [(Trouble.REDELIVERY, partial(HangUp, after=True))],
    "sendMessage": _TELEGRAM,
    "editMessageText": _TELEGRAM,
    "chat": [(Trouble.RATE_LIMIT, _BUSY), _FAILED[0], _LOST[0], *[(Trouble.CUT_STREAM, Cut)] * 2],
    "transcription": _PLAIN,
    "create_issue": _PLAIN,
    "create_comment": _PLAIN,
}


@dataclass(frozen=True)
class Mishap:
    operation: str
    trouble: Trouble
    fault: Fault


class Mishaps:
    def __init__(self, cluster: Cluster, chance: random.Random) -> None:
        self._cluster, self._chance = cluster, chance
        self._planned: dict[Request, Mishap] = {}

    @property
    def struck(self) -> Counter[Trouble]:
        return Counter(mishap.trouble for mishap in self._planned.values() if mishap.fault.reached.is_set())

    def may_repeat_a_call(self, request: Request) -> bool:
        """A 429 is the only answer of the model provider that invites the same call again."""
        mishap = self._planned.get(request)
        return bool(mishap and mishap.operation == "chat" and mishap.trouble is Trouble.RATE_LIMIT)

    def plan(self, kind: Kind, request: Request) -> None:
        if self._chance.random() >= _SHARE:
            return
        operation = self._chance.choice(["update", *["sendMessage", *kind.calls] * 2])
        trouble, make = self._chance.choice(_CHOICES[operation])
        service, concerns = self._aim(operation, request)
        fault = service.inject(operation, make(when=concerns))
        self._planned[request] = Mishap(operation, trouble, fault)

    def _aim(self, operation: str, request: Request) -> tuple[StandIn, Callable[[Payload], bool]]:
        install, tag, topic = self._cluster.install, request.tag, request.seat.topic_id
        match operation:
            case "update":
                return self._cluster.front, lambda u: u.get("message", {}).get("message_thread_id") == topic
            case "sendMessage":
                return install.telegram, lambda call: call.get("message_thread_id") == topic
            case "editMessageText":
                return install.telegram, lambda call: tag in call["text"]
            case "chat":
                return install.model, lambda body: tag in str(body["messages"][-1]["content"])
            case "transcription":
                return install.model, lambda form: _audio_of(form) == tag.encode()
        return install.github, lambda call: tag in json.dumps(call)


def _audio_of(form: Payload) -> bytes:
    audio = form["file"].file.read()
    form["file"].file.seek(0)
    return audio
