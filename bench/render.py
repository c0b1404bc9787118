"""Times Markdown rendering at one and ten times the size, ordinary and hostile: `python -m bench.render`."""

import statistics
import time
from collections.abc import Callable

from infra.telegram.render import render, render_one
from models.parts import RichMode

SIZE = 13_000  # ten times this is just within the bound on parsing
REPEATS = 3

ANSWER = """## How retries work

The **sender** reserves a row in `effects`, then calls _once_; see
[sender.py:42](https://github.com/acme/shop/blob/0123abc/sender.py#L42).

1. Reserve the key.
2. Call the service:
   - on a 429, wait for `retry_after`
   - on a lost reply, do not repeat

```python
async def send(part: Part) -> None:
    await ledger.once(key, lambda: client.send(part))
```

| State | Meaning |
|---|---|
| released | never left, so it is safe to try again |

"""


def repeated(unit: str) -> Callable[[int], str]:
    return lambda size: unit * (size // len(unit))


INPUTS: dict[str, Callable[[int], str]] = {
    "ordinary answer": repeated(ANSWER),
    "emoji": repeated("😀"),
    "[a](": repeated("[a]("),
    "[[[": repeated("["),
    "links": repeated("[a](http://a.io) "),
    "addresses": repeated("http://a.io/("),
    "unpaired emphasis": repeated("*a _b " * 100 + "c* " * 100 + "\n"),
    "nested emphasis": repeated("*a " * 200 + "a* " * 200 + "\n"),
    "tildes": repeated("~~a "),
    "backtick runs": repeated("".join("`" * run + "a" for run in range(1, 50))),
    "escapes": repeated("\\*"),
    "nested quotations": repeated("> "),
    "nested lists": repeated("- + " * 10 + "a\n"),
    "lazy lines": lambda size: "> - " * 4 + "a\n" * (size // 2),
    "list items": repeated("- a\n"),
    "changing bullets": repeated("- a\n+ a\n"),
    "spaces in a heading": lambda size: "# a" + " " * size + "b",
    "table rows": lambda size: "a|b\n-|-\n" + "a|b\n" * (size // 4),
    "table columns": lambda size: "|a" * (size // 6) + "\n-|-\n" + "a|\n" * (size // 5),
}


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    samples = []
    for _ in range(REPEATS):
        started = time.process_time()
        work(*arguments)
        samples.append((time.process_time() - started) * 1000)
    return statistics.median(samples)


def main() -> None:
    print(f"Processor time, median of {REPEATS}, rich mode auto")
    print(f"{'input':22}{SIZE:>10,}{SIZE * 10:>10,}  characters")
    for name, make in INPUTS.items():
        small, large = (milliseconds(render, make(size), RichMode.AUTO) for size in (SIZE, SIZE * 10))
        print(f"{name:22}{small:10.1f}{large:10.1f}  ms, x{large / small:.1f}")
    typical = repeated(ANSWER)(2000)
    print(f"{len(typical):,} characters: {milliseconds(render, typical, RichMode.AUTO):.1f} ms")
    print(f"the same as a draft: {milliseconds(render_one, typical):.1f} ms")
    print(f"ten million characters: {milliseconds(render, repeated(ANSWER)(10**7), RichMode.AUTO):.0f} ms")


if __name__ == "__main__":
    main()
