"""What a soak found."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from bench.soak.gauges import Gauges
from bench.soak.mishaps import Trouble
from bench.soak.requests import Ending, Request
from bench.soak.silences import Silence
from bench.soak.spending import Spend
from bench.soak.strikes import Blow, Strike

RESUME_SECONDS = 15


@dataclass
class Report:
    seed: int
    seconds: float
    requests: list[Request]
    accepted: int  # those whose every update was acknowledged
    duplicated: dict[Request, list[str]]
    misreported: dict[Request, list[str]]
    spend: Spend
    mishaps: Counter[Trouble]
    doubled: int
    strikes: list[tuple[Strike, Silence]]
    own_exits: int
    left_open: list[str]
    gauges: Gauges

    @property
    def endings(self) -> Counter[Ending]:
        return Counter(request.ending for request in self.requests)

    @property
    def broken_promises(self) -> list[str]:
        """None of these depends on the machine's speed."""
        lost = [request for request in self.requests if request.ending is Ending.LOST]
        return [
            *(f"lost: {_story(request)}" for request in lost),
            *(f"twice, {' and '.join(what)}: {_story(r)}" for r, what in self.duplicated.items()),
            *(f"{' and '.join(what)}: {_story(r)}" for r, what in self.misreported.items()),
            *(f"spend: {error}" for error in self.spend.errors),
            *(f"still open: {what}" for what in self.left_open),
            *["a process ended by itself"] * self.own_exits,
        ]

    @property
    def missed_targets(self) -> list[str]:
        slow = [
            s for strike, s in self.strikes if strike.blow is Blow.KILL_WORKER and s.seconds > RESUME_SECONDS
        ]
        return [
            *(f"{each.tag} stood still for {each.seconds:.1f} s after a worker was killed" for each in slow),
            *(f"not flat: {name}" for name in self.gauges.rising or ()),
        ]

    def __str__(self) -> str:
        sections = [self._requests(), self._spend(), self._faults(), self._gauges(), self._verdict()]
        return "\n\n".join("\n".join(section) for section in sections)

    def _requests(self) -> Iterator[str]:
        yield f"{len(self.requests):,} requests in {self.seconds:.0f} s, seed {self.seed}"
        yield _tally(Counter(request.kind for request in self.requests))
        yield f"  accepted     {self.accepted:6,}"
        yield from (f"  {ending:12} {self.endings[ending]:6,}" for ending in Ending)
        yield f"  duplicated   {len(self.duplicated):6,}"
        yield f"  misreported  {len(self.misreported):6,}"
        yield f"Unconfirmed messages that a person had sent again: {sum(r.resends for r in self.requests)}"
        notices = Counter(request.notice[:90] for request in self.requests if request.notice)
        yield from (f"  {count:4} × {notice}" for notice, count in notices.most_common())

    def _spend(self) -> Iterator[str]:
        spend = self.spend
        yield f"The provider metered ${spend.metered:.6f}"
        yield f"  billed       ${spend.billed:.6f}"
        held = f"${spend.held:.6f} is held for {spend.unknown_calls} calls"
        yield f"  unknown      ${spend.metered_unknown:.6f}; {held}"

    def _faults(self) -> Iterator[str]:
        yield f"Mishaps: {_tally(self.mishaps)}, {self.doubled} at both APIs at once"
        yield "The longest that a request stood still after each strike, in seconds:"
        for blow in Blow:
            seconds = [f"{silence.seconds:.1f}" for strike, silence in self.strikes if strike.blow is blow]
            yield f"  {blow:20} {' '.join(seconds)}"

    def _gauges(self) -> Iterator[str]:
        yield "Medians in each fifth of the run:" + " (too short to judge)" * (self.gauges.rising is None)
        for name, medians in self.gauges.spans.items():
            yield f"  {name:26}" + "".join(f"{median:6.0f}" for median in medians)

    def _verdict(self) -> list[str]:
        return [*self.broken_promises, *self.missed_targets] or ["The promise held."]


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.most_common())


def _story(request: Request) -> str:
    said = [message.text[:70] for message in request.seat.messages]
    return f"{request.tag} ({request.kind}, topic {request.seat.topic_id}) {said}"
