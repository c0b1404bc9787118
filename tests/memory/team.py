"""A team and its bot. The model's work behind the scenes is done by rules that a test can predict."""

import itertools
import json
import re

from demo.model import Use
from tests.install import OWNER, eventually

WINDOW = 16_000
SUMMARY, EXTRACTION, CLASSIFIER = "running summary", "long-term memory", "whom that message is for"
_groups = itertools.count(-1009000000001, -1)


def summarize(call):
    """Keeps only what was decided, whether it stands in a message or in the summary so far."""
    return "\n".join(["In short.", *dict.fromkeys(re.findall(r"We decided [^.\n]*\.", call.question))])


def extract(call):
    """Believes each "Note that …", and takes it to replace what it knows with the same first three words."""
    remembered, _, exchanges = call.question.partition("Exchanges:")
    known = re.findall(r"^- \w+ (\w{6}), [\d-]+: (.*)", remembered, re.M)
    memories = [
        {
            "text": text,
            "sources": [int(number)],
            "replaces": [code for code, old in known if old.split()[:3] == text.split()[:3]],
        }
        for number, text in re.findall(r"^\[(\d+)\] .*Note that (.*)", exchanges, re.M)
    ]
    return f"Here you are:\n```json\n{json.dumps({'memories': memories})}\n```"


def classify(call):
    return "Reply." if call.question.endswith("?") else "other"


class Team:
    def __init__(self, install):
        self.install, self.telegram, self.model = install, install.telegram, install.model
        self.member, self.owner, self.sql = install.member, install.owner, install.sql
        self.reset()
        self.model.on("", self._step)

    def reset(self):
        self._scripts = []
        self.rules = {SUMMARY: summarize, EXTRACTION: extract, CLASSIFIER: classify}

    def on(self, about, *steps):
        """Unlike the stand-in's own scripts, it is not set off by a summary or a batch that quotes it."""
        self._scripts.insert(0, (about, steps))

    def _step(self, call):
        if not call.tools:
            return next(rule for mark, rule in self.rules.items() if mark in call.system)
        asked = call.question.partition("\n\n")[0]
        steps = next((steps for about, steps in self._scripts if about in asked), ["Fine."])
        return steps[min(call.step, len(steps) - 1)]

    def calls(self, mark, about=""):
        return [call for call in self.model.calls if mark in call.system and about in call.text]

    def prompt(self, question):
        """The last call that answered this question."""
        return [c for c in self.model.calls if c.tools and question in c.question.partition("\n\n")[0]][-1]

    async def group(self, workspace="default", forum=True):
        group = self.telegram.group(next(_groups), forum=forum, admins=[OWNER])
        await self.link(group, workspace)
        return group

    async def link(self, group, workspace):
        await self.sql("DELETE FROM groups WHERE chat_id = $1", group.id)
        await self.sql(
            "INSERT INTO groups (id, created_at, workspace_id, chat_id, title, from_settings, version) "
            "SELECT gen_random_uuid(), now(), id, $1, '', false, 1 FROM workspaces WHERE slug = $2",
            group.id,
            workspace,
        )

    def seat(self, group, topic_id=0, name=None):
        return group.seat(self.member().user_id, topic_id, name=name)

    def private_topic(self):
        return self.telegram.private(self.member().user_id, topic_id=7)

    async def say(self, seat, text, **options):
        """The bot's response."""
        seat.say(text, **options)
        return await seat.next_message()

    async def ask(self, seat, text, **options):
        """The prompt that the model was given for the answer."""
        await self.say(seat, text if seat.chat_id > 0 else f"@RepoDeskBot {text}", **options)
        return self.prompt(text)

    async def chat(self, seat, text):
        """Says something that gets no response, and waits until the bot has dealt with it."""
        message = seat.say(text)
        await self.handled(message.update_id)
        return message

    async def handled(self, update_id):
        query = "SELECT FROM updates WHERE update_id = $1 AND state = 'handled'"
        await eventually(lambda: self.sql(query, update_id))

    async def search(self, seat, **arguments):
        self.on("look it up", Use("query_chat_history", **arguments), "Looked.")
        return (await self.ask(seat, "look it up")).tool_results[0]

    async def approve(self, seat, card):
        await seat.tap(card, "Approve")
        await self.telegram.until(lambda: card.text.endswith(("Approved and done.", "could not be done.")))
        return card.text.endswith("Approved and done.")

    async def go_quiet(self, *seats):
        """Lets two days pass in these chats, and waits until their facts have been sought."""
        chats = [seat.chat_id for seat in seats]
        await self.sql(
            "UPDATE runs SET ended_at = ended_at - interval '2 days' WHERE chat_id = ANY($1)", chats
        )
        waiting = (
            "SELECT FROM runs WHERE chat_id = ANY($1) AND state = 'answered' AND batch_id IS NULL "
            "UNION ALL SELECT FROM batches WHERE chat_id = ANY($1)"
        )

        async def is_done():
            return not await self.sql(waiting, chats)

        await eventually(is_done)

    async def notes(self, seat, kind=None):
        query = "SELECT text FROM notes WHERE chat_id = $1 AND kind = coalesce($2, kind) ORDER BY id"
        return [text for (text,) in await self.sql(query, seat.chat_id, kind)]


def code_in(message):
    return re.search(r"\b[0-9a-f]{6}\b", message.text)[0]


def extends(later, earlier):
    """Whether one prompt begins with another, byte for byte, as the provider received them."""
    start, whole = (json.dumps(call.body["messages"]) for call in (earlier, later))
    return whole.startswith(start.removesuffix("]")) and later.body["tools"] == earlier.body["tools"]
