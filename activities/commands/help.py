"""/help: the commands that this person can use in this chat, by what they are for."""

from collections.abc import Collection

from activities.intake.routing import Router
from activities.update_context import MessageContext
from infra.db import workspaces
from models.text.markdown import code, literal
from models.text.shorten import paragraphs

# A command that is not named here is listed under "More".
_SECTIONS = {
    "Ask": "ask cancel correct status",
    "GitHub": "inbox recap task review policy repos github",
    "Teach me": "remember memory instructions skills",
    "Set up": "automations timezone settings workspace usage privacy",
    "Admins": "members invite admit linktoken link unlink capture",
}
_SECTION_OF = {name: section for section, names in _SECTIONS.items() for name in names.split()}
_FOR_ADMINS = frozenset(_SECTIONS["Admins"].split())
_IN_PRIVATE_ONLY = frozenset({"invite", "linktoken", "workspace", "members"})
_IN_GROUPS_ONLY = frozenset({"capture", "unlink"})
# /linktoken gives the whole /link line, for a group that is not linked yet.
_NEVER = frozenset({"start", "help", "link"})


async def show_help(said: MessageContext) -> None:
    hidden, sections = await _hidden(said), {section: list[str]() for section in (*_SECTIONS, "More")}
    order = {name: position for position, name in enumerate(_SECTION_OF)}
    for name, summary in sorted(said.desk.catalog.menu, key=lambda entry: order.get(entry[0], len(order))):
        if name not in hidden:
            words = summary.removeprefix("Admins: ")
            sections[_SECTION_OF.get(name, "More")].append(
                literal(f"/{name} – {words[0].upper()}{words[1:]}")
            )
    listed = ("\n".join([f"**{section}**", *lines]) for section, lines in sections.items() if lines)
    await said.reply(paragraphs(f"All commands that you can use here. {await how_to_ask(said)}", *listed))


async def how_to_ask(said: MessageContext) -> str:
    if said.address.is_private:
        return "Just ask in your own words, too."
    bot = (await said.desk.shared(Router).ready()).bot.username
    why = "Telegram may not show me a command without my name."
    return f"Just ask with {code(f'/ask@{bot}')}, or reply to me. {why}"


async def _hidden(said: MessageContext) -> Collection[str]:
    hidden = set(_NEVER | (_IN_GROUPS_ONLY if said.address.is_private else _IN_PRIVATE_ONLY))
    if not said.by_admin:
        hidden |= _FOR_ADMINS
    if len(await workspaces.memberships(said.tx, said.sender.id)) < 2:
        hidden.add("workspace")
    if not said.message.in_forum:  # commands that only OpenCode has are for its topics
        usual = {command.name for command in said.desk.catalog.commands if not command.applies}
        hidden |= {command.name for command in said.desk.catalog.commands} - usual
    return hidden
