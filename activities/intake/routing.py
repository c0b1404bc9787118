"""Gives each update to the one handler that declared it, after finding out who sent it."""

import re
from collections.abc import Awaitable, Callable
from typing import Self

from activities.access.check import identify
from activities.access.names import keep_names
from activities.access.strangers import refuse_stranger
from activities.desk import Desk
from activities.feature import Command
from activities.intake import rate_limit
from activities.update_context import CallbackContext, ChatEventContext, Deferred, MessageContext
from infra.db import chat_migrations, pieces
from infra.db.database import Tx
from models.failures import Problem
from models.telegram.types import BotIdentity, Edited, Event, Incoming, Migrated, Tap, Update
from models.text.markdown import code, literal

_COMMAND = re.compile(
    r"\s*/(?P<name>\w{1,32})(?:@(?P<bot>\w+))?(?:\s+(?P<argument>.*))?", re.DOTALL | re.ASCII
)
_NEVER_REFUSED = "cancel"
_EDIT_SECONDS = 15 * 60  # how long after a message its forgotten mention can still be added
_ANONYMOUS = "I cannot tell who sent that, so I cannot act on it. Please write as yourself, not anonymously."


class Router:
    _bot: BotIdentity

    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    async def ready(self) -> Self:
        """Learns the bot's name, on first use. Raises `CallFailed` if Telegram does not tell it."""
        if not hasattr(self, "_bot"):
            self._bot = await self._desk.telegram.me()
        return self

    @property
    def bot(self) -> BotIdentity:
        return self._bot

    def is_addressed(self, message: Incoming) -> bool:
        if command := self._typed_command(message):
            return (command["bot"] or self._bot.username).lower() == self._bot.username.lower()
        return self._speaks_to_bot(message)

    def argument_of(self, message: Incoming) -> str:
        """The text without the command or mention that addresses the bot."""
        if command := self._typed_command(message):
            return (command["argument"] or "").strip()
        return self._mention.sub("", message.text).strip()

    def words_of(self, message: Incoming) -> str:
        """`argument_of`, with the message's hidden links and code formatting."""
        if not self._typed_command(message):
            return self._mention.sub("", message.formatted).strip()
        command = _COMMAND.fullmatch(message.formatted)  # none if the command itself was set as code
        return (command["argument"] or "").strip() if command else self.argument_of(message)

    async def route(
        self, tx: Tx, key: str, update: Update | None, *, may_be_slow: bool, before_forwards: bool = False
    ) -> None:
        match update:
            case Incoming():
                message = update.model_copy(update={"before_forwards": True}) if before_forwards else update
                await self._route_message(tx, key, message, may_be_slow)
            case Edited(message=message):
                await self._route_event(tx, key, update)
                if self._may_have_gained_mention(message) and not await pieces.was_asked(tx, message):
                    await self._route_message(tx, key, message, may_be_slow)
            case Tap():
                await self._route_tap(tx, key, update, may_be_slow)
            case None:
                pass
            case _:
                await self._route_event(tx, key, update)

    def _speaks_to_bot(self, message: Incoming) -> bool:
        return self._needs_no_mention(message) or self._mention.search(message.text) is not None

    def _needs_no_mention(self, message: Incoming) -> bool:
        replies_to_bot = message.replied_to is not None and message.replied_to.author_id == self._bot.id
        return message.address.is_private or replies_to_bot

    def _may_have_gained_mention(self, edited: Incoming) -> bool:
        """Whether an edit may have added a mention of the bot. Telegram does not say what an edit changed."""
        if self._needs_no_mention(edited) or edited.sender is None:
            return False
        command = self._typed_command(edited)
        asks = self.is_addressed(edited) and (command is None or command["name"].lower() == "ask")
        return asks and 0 < edited.edited_at <= edited.sent_at + _EDIT_SECONDS

    def _typed_command(self, message: Incoming) -> re.Match[str] | None:
        """The command that the sender typed, if any.

        A forwarded command is someone else's words, and a pasted log can begin with "/tmp is full".
        """
        typed = None if message.forwarded else _COMMAND.fullmatch(message.text)
        if typed and not typed["bot"] and "\n" in message.text.strip():
            names = {command.name for command in self._desk.catalog.commands}
            return typed if typed["name"].lower() in names else None
        return typed

    @property
    def _mention(self) -> re.Pattern[str]:
        return re.compile(rf"(?<!\w)@{re.escape(self._bot.username)}\b[,:]?", re.IGNORECASE | re.ASCII)

    async def _route_message(self, tx: Tx, key: str, message: Incoming, may_be_slow: bool) -> None:
        typed = self._typed_command(message)
        addressed = self.is_addressed(message)
        if typed and not addressed:
            return
        if message.sender is None:
            if addressed and (
                not typed or typed["bot"] or typed["name"].lower() in dict(self._desk.catalog.menu)
            ):
                await self._desk.outbox.post(
                    tx, key, message.address, _ANONYMOUS, reply_to=message.message_id
                )
            return
        member = await identify(tx, message.sender.id, message.address)
        if member and 0 < message.sent_at < member.erased_before:
            return
        said = MessageContext(
            desk=self._desk,
            tx=tx,
            key=key,
            address=message.address,
            sender=message.sender,
            member=member,
            argument=self.argument_of(message),
            reply_to=None if message.address.is_private else message.message_id,
            message=message,
            addressed=addressed,
            markdown=self.words_of(message),
            unhurried=may_be_slow,
        )
        name = typed["name"].lower() if typed else None
        counts = member and addressed and not may_be_slow and name != _NEVER_REFUSED
        if counts and await rate_limit.is_refused(said):
            return
        if typed and name:
            await keep_names(said)
            await self._run_command(said, name, bool(typed["bot"]))
        elif said.member:
            await self._offer_to_listeners(said)
        elif addressed:
            await refuse_stranger(said)

    async def _run_command(self, said: MessageContext, name: str, names_bot: bool) -> None:
        command = await self._command(said, name)
        if command is None and said.member:
            for feature in self._desk.catalog.features:
                if feature.unknown_command and await feature.unknown_command(said):
                    return
        if command is None and not (names_bot or self._speaks_to_bot(said.message)):
            return  # in a group it may be meant for another bot
        if said.member is None and not (command and command.public):
            await refuse_stranger(said)
        elif command is None:
            await said.reply(f"I do not know {code('/' + name)}. /help lists what I can do.")
        elif command.slow and not said.unhurried:
            raise Deferred
        else:
            await _reply_with_problems(said, command.handle)

    async def _command(self, said: MessageContext, name: str) -> Command | None:
        named = [command for command in self._desk.catalog.commands if command.name == name]
        for command in named:
            if command.applies and await command.applies(said):
                return command
        return next((command for command in named if not command.applies), None)

    async def _offer_to_listeners(self, said: MessageContext) -> None:
        for feature in self._desk.catalog.features:
            if feature.listen and await feature.listen(said):
                return
        if said.addressed:
            await said.reply("I could not use that message. /help lists what I can do.")

    async def _route_event(self, tx: Tx, key: str, event: Event) -> None:
        if isinstance(event, Migrated):
            await chat_migrations.move(tx, event.old_chat_id, event.new_chat_id)
        words = self.words_of(event.message) if isinstance(event, Edited) else ""
        observed = ChatEventContext(desk=self._desk, tx=tx, key=key, event=event, words=words)
        for feature in self._desk.catalog.features:
            if feature.observe:
                await feature.observe(observed)

    async def _route_tap(self, tx: Tx, key: str, tap: Tap, may_be_slow: bool) -> None:
        name, _, argument = tap.data.partition(":")
        callback = self._desk.catalog.callbacks.get(name)
        member = await identify(tx, tap.sender.id, tap.address)
        if callback is None:
            toast = "This button no longer works."
        elif member is None:
            toast = "You do not have access to this bot."
        elif callback.slow and not may_be_slow:
            raise Deferred
        else:
            tapped = CallbackContext(
                desk=self._desk,
                tx=tx,
                key=key,
                address=tap.address,
                sender=tap.sender,
                member=member,
                argument=argument,
                tap=tap,
                unhurried=may_be_slow,
            )
            try:
                async with tx.attempt():
                    toast = await callback.handle(tapped)
            except Problem as problem:
                toast = str(problem)
        tx.after_commit(lambda: self._desk.telegram.answer_tap(tap.id, toast))


async def _reply_with_problems(
    said: MessageContext, handle: Callable[[MessageContext], Awaitable[object]]
) -> None:
    try:
        async with said.tx.attempt():
            await handle(said)
    except Problem as problem:
        if said.member:
            await said.tx.refresh(said.member)  # undoing a change to it has expired it
        await said.reply(literal(str(problem)))
