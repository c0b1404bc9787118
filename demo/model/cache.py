"""A provider's prompt cache. Claude keeps only what a marker asks for, and others keep every prefix."""

import hashlib
import json
from collections.abc import Iterator

from demo.model.calls import Call, Usage, tokens

_LOOKBACK = 20  # messages before a marker
_LEAST_TOKENS = 1024


class PromptCache:
    def __init__(self) -> None:
        self._prefixes: set[bytes] = set()

    def apply(self, call: Call, usage: Usage) -> Usage:
        prefixes = list(_prefixes(call))
        needs_markers = call.api == "messages" or "claude" in call.body["model"]
        marks = [n for n, message in enumerate(call.messages) if message.is_marked or not needs_markers]
        reachable = {prefixes[n] for mark in marks for n in range(max(0, mark - _LOOKBACK), mark + 1)}
        read = max((size for digest, size in reachable if digest in self._prefixes), default=0)
        kept = [prefixes[mark] for mark in marks if prefixes[mark][1] >= _LEAST_TOKENS]
        self._prefixes.update(digest for digest, _ in kept)
        written = kept[-1][1] - read if kept and needs_markers else 0
        return usage._replace(cached_tokens=read, cache_write_tokens=max(written, 0))


def _prefixes(call: Call) -> Iterator[tuple[bytes, int]]:
    """The digest and the tokens of the request up to each message. Tools come first."""
    tools = json.dumps(call.body.get("tools") or "")
    digest, text = hashlib.sha256(f"{call.body['model']}{tools}".encode()), tools
    for message in call.messages:
        digest.update(
            repr((message.role, message.text, message.images, message.uses, message.thought)).encode()
        )
        text += message.text + "".join(arguments for _, _, arguments in message.uses)
        yield digest.digest(), min(tokens(text), call.input_tokens)
