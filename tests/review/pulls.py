"""A pull request of a test's own, and a scripted model that says the same about it on every push."""

import itertools
import json
import re

from tests.install import eventually

PATIENCE = 180
CART = "shop/cart.py"
BASE = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(12))
FAULT = "    return total / len(items)"
FAULTY = f"{BASE}def average(items):\n    total = sum(items)\n{FAULT}\n"
FILES = {CART: BASE, "README.md": "# Shop\n"}
_numbers = itertools.count(1)


def claim(quote=FAULT, title="Divides by zero", *, path=CART, line=1, **more):
    """Its line numbers are wrong unless the test gives them, as a model's often are."""
    lines = {"start_line": line, "end_line": line + quote.count("\n")}
    failure = f"{title}: an empty list raises ZeroDivisionError."
    return {
        "path": path,
        **lines,
        "quote": quote,
        "severity": "high",
        "title": title,
        "failure": failure,
    } | more


class Script:
    """`claims` are made in each first pass. The second lets a finding stand unless its title is `refuted`."""

    def __init__(self, model, *claims):
        self.model, self.claims, self.refuted = model, list(claims), set()
        self.title = f"Proposal {next(_numbers):03}"
        self.summary, self.before, self.gate = "It adds an average.", [], None
        model.on(self.title, self._answer)

    def asked(self, opening="Review this change"):
        return [call for call in self.model.calls_about(self.title) if call.question.startswith(opening)]

    async def _answer(self, call):
        if call.question.startswith("Try to refute"):
            shown = [json.loads(line) for line in re.findall(r'(?m)^\{"id".*', call.question)]
            verdicts = [{"id": f["id"], "stands": f["title"] not in self.refuted} for f in shown]
            return json.dumps({"verdicts": verdicts})
        if call.question.startswith("Answer this question"):
            cited = [{"path": path, "start_line": 49, "end_line": 51} for path in (CART, "invented.py")]
            return json.dumps({"answer": "`len` is zero for an empty list, @octocat.", "citations": cited})
        if call.step < len(self.before):
            return self.before[call.step]
        if self.gate:
            await self.gate.wait()
        return f"```json\n{json.dumps({'summary': self.summary, 'findings': self.claims})}\n```"


class Proposal(Script):
    def __init__(self, install, repo, *claims):
        super().__init__(install.model, *claims)
        self.install, self.repo, self.origin = install, repo, repo
        self.branch = self.title.lower().replace(" ", "-")

    def open(self, files=None, body="", **options):
        self.origin = options.get("fork") or self.repo
        self.push(files or {CART: FAULTY})
        self.pull = self.repo.open_pull(self.branch, self.title, body, **options)
        return self

    def push(self, files, **options):
        return self.origin.commit(files, branch=self.branch, **options)

    @property
    def inline(self):
        return [c for c in self.pull.review_comments if "repodesk:finding" in c.body and not c.in_reply_to]

    @property
    def reviews(self):
        return [review for review in self.pull.reviews if "<!-- repodesk:review" in review.body]

    @property
    def summary_text(self):
        (summary,) = [c for c in self.pull.comments if "<!-- repodesk:summary" in c.body]
        return summary.body

    async def states(self):
        query = (
            "SELECT state FROM reviews r JOIN reviewed_pulls p ON p.id = pull_id WHERE url = $1 ORDER BY r.id"
        )
        return [state for (state,) in await self.install.sql(query, self.pull.html_url)]

    async def reaches(self, *states):
        """Waits until its reviews have come to exactly these states, and its summary is up to date."""
        behind = "SELECT FROM reviewed_pulls WHERE url = $1 AND shown < revision"

        async def is_there():
            return await self.states() == list(states) and not await self.install.sql(
                behind, self.pull.html_url
            )

        try:
            await eventually(is_there, PATIENCE)
        except TimeoutError:
            raise TimeoutError(f"{await self.states()}, {[c.body for c in self.pull.comments]}") from None

    async def says(self, words):
        def find():
            written = [*self.pull.comments, *self.pull.review_comments]
            return next((c for c in written if words in c.body and "<!-- repodesk:" in c.body), None)

        return await eventually(find, PATIENCE)


async def all_heard(install):
    await install.github.webhooks.settled()

    async def is_quiet():
        return not await install.sql("SELECT FROM github_news WHERE state = 'waiting'")

    await eventually(is_quiet)


async def set_policy(workspace, name, kind="review", **rules):
    (repository,) = [r for r in await workspace.items("/repositories") if r["full_name"] == name]
    return await workspace.post(f"/{kind}-policies", {"repository_id": repository["id"], "rules": rules})
