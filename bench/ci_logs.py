"""How much of what explains a failure is in the excerpt of a real Actions log, compared with the log's tail.

    uv run python -m bench.ci_logs PATH/TO/LogDx/cases

The logs and their labels are LogDx-CI (github.com/eyuansu62/LogDx, CC BY 4.0), whose labels were drafted by a
model and checked by its author. A critical signal counts as found if its text, an alias or its file is shown.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path

from models.github.logs import EXCERPT_LENGTH, JobLog


def spellings(signal):
    return [text for text in (signal.get("value"), signal.get("file"), *signal.get("aliases", ())) if text]


def main(folder):
    totals = {"dev": Counter(), "held out": Counter()}
    for path in sorted(Path(folder).rglob("raw.log")):
        labels = json.loads(path.with_name("ground_truth.json").read_text())["required_signals"]
        wanted = [spellings(s) for s in labels if s["importance"] == "critical" and s["type"] != "exit_code"]
        began = time.process_time()
        log = JobLog.parse(path.read_bytes().decode(errors="replace"))
        excerpt, seconds = log.excerpt(), time.process_time() - began
        whole = "\n".join(log.lines)
        wanted = [texts for texts in wanted if any(text in whole for text in texts)]
        shown = {"excerpt": excerpt, "tail": whole[-EXCERPT_LENGTH:]}
        found = {name: sum(any(t in text for t in texts) for texts in wanted) for name, text in shown.items()}
        totals["dev" if "dev" in path.parts[-4:] else "held out"].update(found, signals=len(wanted), logs=1)
        print(f"{path.parent.name:50} {found} of {len(wanted)}, {seconds:.2f} s")
    for name, total in totals.items():
        print(name, dict(total))


if __name__ == "__main__":
    main(sys.argv[1])
