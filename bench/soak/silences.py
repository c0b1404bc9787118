"""How long a request stood still after each strike, as seen from outside."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bench.soak.requests import Request
from bench.soak.strikes import Strike
from bench.soak.witness import Witness


class Silence(NamedTuple):
    seconds: float
    tag: str


def longest_silences(
    strikes: Sequence[Strike], requests: Sequence[Request], witness: Witness
) -> Iterator[tuple[Strike, Silence]]:
    """A strike answers for the time until the next, except in requests that the last one still held up."""
    gaps = [(start, end, request.tag) for request in requests for start, end in _gaps(request, witness)]
    for number, strike in enumerate(strikes):
        since = max((earlier.over_at for earlier in strikes[:number]), default=0)
        until = strikes[number + 1].at if strikes[number + 1 :] else math.inf
        own = (
            Silence(min(end, until) - max(start, strike.at), tag)
            for start, end, tag in gaps
            if start >= since
        )
        yield strike, max([Silence(0, ""), *own])


def _gaps(request: Request, witness: Witness) -> Iterator[tuple[float, float]]:
    """Between two signs of life: the person's moves, the calls to the model and the bot's messages."""
    calls = [call.at for call in witness.paid[request.tag]]
    messages = [message.at for message in request.seat.bot_messages]
    return itertools.pairwise(sorted([*request.moves, *calls, *messages, request.ended_at]))
