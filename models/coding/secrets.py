"""The secrets that set-up is given, and how they are recognised in output and in a patch."""

import base64
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

_MASK = "[secret]"


@dataclass(frozen=True)
class Secrets:
    values: Mapping[str, str] = field(repr=False)  # by the name of the variable

    @property
    def forms(self) -> list[str]:
        """Each as it is, as in an address, and in Base64. Longest first, since one can hold another."""
        values = self.values.values()
        encoded = (form for value in values for form in _in_base64(value.encode()))
        return sorted(
            {*values, *(quote(value, safe="") for value in values), *encoded}, key=len, reverse=True
        )

    def masked(self, text: str) -> str:
        for form in self.forms:
            text = text.replace(form, _MASK)
        return text

    def are_in(self, content: bytes) -> bool:
        return any(form.encode() in content for form in self.forms)


def _in_base64(value: bytes) -> Iterator[str]:
    """Alone, and the letters that only it decides at each offset in a text such as `user:secret`."""
    yield base64.b64encode(value).decode().rstrip("=")
    for offset, first in enumerate((0, 2, 3)):
        yield base64.b64encode(bytes(offset) + value).decode()[first : (offset + len(value)) * 4 // 3]
