"""Whether anything about a request was sent, spent or published twice, or misreported."""

from collections import Counter
from collections.abc import Iterator

from bench.soak.requests import Request, is_notice, offers_to_send_again
from bench.soak.witness import Witness

# These tell of an approved card, beside the answer to the question. A card of changes lists its own results.
_ABOUT_A_WRITE = (
    *("GitHub did not", "The issue was not", "The comment was not", "I could not confirm"),
    *("Make these", "Made 0 of", "Made 1 of", "Made 2 of", "The plugin "),
)


def duplicates(request: Request, witness: Witness, *, may_repeat_a_call: bool) -> Iterator[str]:
    if _extra_messages(request) > request.resends:
        yield "a message"
    paid = witness.paid[request.tag]
    billed = [call.what for call in paid if call.usage]
    if len(billed) > len(set(billed)) or len(paid) > len({call.what for call in paid}) + may_repeat_a_call:
        yield "a model call"
    if witness.published[request.tag] > 1:
        yield "a write to GitHub"


def untruths(request: Request, witness: Witness) -> Iterator[str]:
    said = [message.text for message in request.seat.bot_messages]
    published = witness.published[request.tag]
    if published and not request.approved:
        yield "it was published without approval"
    if published and any(" was not opened" in text or " was not posted" in text for text in said):
        yield "it was published, and the person was told that it was not"
    if not published and any(text.startswith(("Opened ", "Commented on ")) for text in said):
        yield "it was not published, and the person was told that it was"


def _extra_messages(request: Request) -> int:
    """Messages are told apart by their first lines, which stay the same when a card is edited."""
    said = request.seat.bot_messages
    doubts = [message for message in said if offers_to_send_again(message)]
    failures = [
        m for m in said if is_notice(m) and request.questions and not m.text.startswith(_ABOUT_A_WRITE)
    ]
    lines = Counter(m.text.partition("\n")[0] for m in said if m not in doubts and m not in failures)
    endings = len(failures) + sum(line.startswith(request.answer) for line in lines)
    # Each doubt is about another message: one that arrived, or one that the person then asked for again.
    repeated_doubts = len(doubts) - (len(said) - len(doubts)) - request.resends
    copies = lines.total() - len(lines)
    return copies + max(endings - request.questions, 0) + max(repeated_doubts, 0)
