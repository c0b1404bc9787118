"""Asks the assistant a question for the person who tapped a button."""

from activities.chat.requests import start_run
from activities.update_context import CallbackContext
from infra.db import runs
from models.chat.runs import Run
from models.chat.threads import Message, Speaker, Thread
from models.rows import columns_of


async def ask_for(tapped: CallbackContext, text: str) -> str:
    """Returns the toast. `text` counts as the person's own words, so it must quote nothing from GitHub."""
    tx, owner = tapped.tx, columns_of(tapped.actor)
    for running in await runs.open_for(tx, tapped.sender.id, tapped.address):
        if (await tx.get_one(Message, running.question_id)).text == text:
            return "I am already working on that."
    thread = await tx.insert(Thread(**owner))
    question = Message(
        **owner, thread_id=thread.id, speaker=Speaker.PERSON, text=text, author=tapped.sender.name
    )
    await tx.insert(question)
    run = Run(**owner, thread_id=thread.id, question_id=question.id, reply_to=tapped.tap.message_id)
    await start_run(tapped.desk, tx, run)
    return "Looking into it."
