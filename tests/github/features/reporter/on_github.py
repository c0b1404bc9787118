"""Watches every repository and reports to the owner. For "push", it reports whether the author may."""

from sqlmodel import select

from activities.github.listener import Listener
from activities.repositories.access import access_repository, open_without_user_check
from activities.repositories.identities import member_behind
from infra.github.issues import get_issue
from models.failures import Problem
from models.github.events import Commented, IssueLabeled
from models.github.types import Permission, Scope
from models.repositories import Repository
from models.rows import new_id
from models.telegram.types import Address

OWNER = Address(chat_id=1000)


async def hear(heard):
    event = heard.event
    text = event.comment.body if isinstance(event, Commented) else f"label {event.label}"
    if text == "push":
        text = await may_push(heard)
    # A new key each time, so that an event heard twice would be reported twice.
    await heard.desk.outbox.post(heard.tx, str(new_id()), OWNER, text)
    if isinstance(event, Commented):  # a call outside, at which a test can strike
        found = await open_without_user_check(heard.desk, heard.repository)
        await get_issue(found.session, found.info.full_name, event.comment.number)


async def may_push(heard):
    actor = await member_behind(heard.tx, heard.repository, heard.event.comment.user)
    if actor is None:
        return "no member"
    try:
        await access_repository(
            heard.desk, actor, heard.repository.id, scope=Scope.PUSH, needs=Permission.WRITE
        )
    except Problem:
        return "may not"
    return "may"


async def watched(tx):
    return [(repository.id, repository.created_at) for repository in await tx.all(select(Repository))]


LISTENER = Listener([Commented, IssueLabeled], hear, watched)
