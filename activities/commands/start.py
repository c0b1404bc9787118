"""/start: what RepoDesk can do, with examples to tap."""

from activities.commands.help import how_to_ask
from activities.commands.questions import ask_for
from activities.feature import Callback
from activities.repositories.access import list_repositories
from activities.repositories.buttons import tapped_repository
from activities.update_context import CallbackContext, MessageContext
from models.text.shorten import cut, paragraphs

_WELCOME = """\
I work on your team's GitHub repositories, and change nothing until you approve.

- **Code:** “Where is sign-in handled?” I answer with links to the lines.
- **CI:** “Why is #12 red?” I read the logs, and can re-run or fix it.
- **Chores:** “Close #3 and #4 as duplicates of #2”, or label, assign and merge.
- **Changes:** /task has one made, as a pull request. /review reviews one.
- **Catching up:** /inbox is what waits for you, and /recap what happened."""

# By the name that travels in the button. The label and the question are the same words.
_EXAMPLES = {
    "tour": "How is {} organized?",
    "ci": "Is CI passing in {}?",
    "pulls": "Which pull requests in {} need someone?",
}


async def welcome(said: MessageContext) -> None:
    listed = await list_repositories(said.tx, said.actor)
    example = next((repository for repository in listed if not repository.trouble), None)
    keyboard = tuple(
        (EXAMPLE.button(question.format(cut(example.full_name.partition("/")[2], 24)), example.id, name),)
        for name, question in _EXAMPLES.items()
        if example
    )
    rest = (
        "/help lists the rest."
        if example
        else "/repos shows how to connect a repository, and /help the rest."
    )
    await said.reply(paragraphs(_WELCOME, f"{await how_to_ask(said)} {rest}"), keyboard)


async def _try_example(tapped: CallbackContext) -> str:
    repository, name = await tapped_repository(tapped)
    if name not in _EXAMPLES:
        return "This button no longer works."
    return await ask_for(tapped, _EXAMPLES[name].format(repository.full_name))


EXAMPLE = Callback("example", _try_example)
