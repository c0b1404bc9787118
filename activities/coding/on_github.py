"""GitHub events that start or continue a task. Only entitled people's words are passed to Codex."""

from collections.abc import Awaitable, Callable
from functools import partial

from activities.approvals.cards import propose
from activities.coding import proposals, tasks
from activities.coding.discussion import is_entitled
from activities.coding.prompts import prompt
from activities.coding.pulls import end_with_pull
from activities.github.authors import acknowledge, acting_member, own_name
from activities.github.formatting import place_of
from activities.github.listener import GitHubEventContext, Listener
from activities.repositories.access import RepositoryAccess, open_without_user_check
from activities.repositories.errors import Unavailable
from activities.repositories.identities import member_behind
from infra.db import coding
from infra.github.comments import list_comments
from infra.github.issues import get_issue
from infra.github.pulls import get_pull
from infra.github.reviews import list_review_comments
from models.coding.mentions import mentions, opens_with_mention, quotation_in
from models.coding.tables import Task, Voice
from models.failures import Problem
from models.github.content import AuthoredContent, CheckRun, Comment, Review, ReviewComment
from models.github.events import (
    CheckFinished,
    Commented,
    IssueLabeled,
    IssueOpened,
    PullAction,
    PullChanged,
    ReviewCommented,
    Reviewed,
)
from models.github.mentions import addressed_words
from models.github.types import Account, is_marked
from models.review.commands import Verb, is_dismissal, parse_command
from models.telegram.types import Button
from models.text.markdown import code, link, literal, quote
from models.text.shorten import cut, paragraphs


async def _on_event(heard: GitHubEventContext) -> None:
    match heard.event:
        case PullChanged(action=PullAction.CLOSED, pull=pull):
            await _closed(heard, pull.number)
        case Commented(comment=comment):
            await _commented(heard, comment)
        case ReviewCommented(comment=comment):
            await _commented_on_line(heard, comment)
        case Reviewed(number=number, review=review):
            await _reviewed(heard, number, review)
        case CheckFinished(check=check, branch=str(branch)) if check.has_failed:
            await _check_failed(heard, check, branch)
        case IssueLabeled(issue=issue, label=label, by=by):
            if label.casefold() == (await coding.rules(heard.tx, heard.repository.id)).label.casefold():
                await _propose_for_issue(heard, issue.number, by, "")
        case IssueOpened(issue=issue) if not is_marked(issue.body):
            if addressed_words(issue.body, await own_name(heard.tx, heard.repository)) is not None:
                await _propose_for_issue(heard, issue.number, issue.user, "")


async def _closed(heard: GitHubEventContext, number: int) -> None:
    if task := await _task_of_pull(heard, number):
        found = await open_without_user_check(heard.desk, heard.repository)
        pull = await get_pull(found.session, found.info.full_name, number)  # it may be open again
        if pull.state == "closed" and (task := await _lock_open(heard, task)):
            await end_with_pull(heard.desk, heard.tx, task, merged=pull.is_merged)


async def _commented(heard: GitHubEventContext, comment: Comment) -> None:
    name = await own_name(heard.tx, heard.repository)
    if task := await _task_of_pull(heard, comment.number):
        if not task.fix_of and await _is_for_task(heard, comment, partial(_quotes_us, heard, comment)):
            await _pass_to_task(heard, task, comment, comment.body)
    elif (words := addressed_words(comment.body, name)) is not None:
        open_tasks = await coding.open_in_repository(heard.tx, heard.repository.id)
        if task := next((task for task in open_tasks if task.issue_number == comment.number), None):
            await _pass_to_task(heard, task, comment, comment.body)
        elif await _propose_for_issue(heard, comment.number, comment.user, words):
            acknowledge(heard, comment)


async def _commented_on_line(heard: GitHubEventContext, comment: ReviewComment) -> None:
    task = await _task_of_pull(heard, comment.number)
    if task and not task.fix_of and await _is_for_task(heard, comment, partial(_answers_us, heard, comment)):
        await _pass_to_task(heard, task, comment, place_of(comment) + comment.body)


async def _reviewed(heard: GitHubEventContext, number: int, review: Review) -> None:
    """Passes a review and its inline comments to the task, if it requests changes or mentions RepoDesk."""
    if (task := await _task_of_pull(heard, number)) is None or task.fix_of:
        return
    name = await own_name(heard.tx, heard.repository)
    if review.state == "changes_requested" or _mentions_task(review.body, name):
        found = await open_without_user_check(heard.desk, heard.repository)
        inline = [
            place_of(comment) + comment.body
            async for comment in list_review_comments(found.session, found.info.full_name, number)
            if comment.pull_request_review_id == review.id and not mentions(comment.body, name)
        ]
        if text := paragraphs(review.body.strip(), *inline):
            await _pass_to_task(heard, task, review, text)


async def _is_for_task(
    heard: GitHubEventContext, writing: AuthoredContent, replies_to_us: Callable[[], Awaitable[bool]]
) -> bool:
    """Whether a comment is addressed to the task. Comments between people must not start a paid turn."""
    name = await own_name(heard.tx, heard.repository)
    if mentions(writing.body, name):
        return _mentions_task(writing.body, name)
    is_for_others = writing.user.is_bot or opens_with_mention(writing.body) or is_dismissal(writing.body)
    return not is_for_others and await replies_to_us()


def _mentions_task(body: str, name: str) -> bool:
    order = parse_command(body, name)
    return mentions(body, name) and (order is None or order.verb is Verb.FIX)  # others are the reviewer's


async def _quotes_us(heard: GitHubEventContext, comment: Comment) -> bool:
    if (quoted := quotation_in(comment.body)) is None:
        return False
    found = await open_without_user_check(heard.desk, heard.repository)
    where = found.session, found.info.full_name, comment.number
    written = [await get_pull(*where), *[earlier async for earlier in list_comments(*where)]]
    return any([quoted in each.body and await _is_ours(found, each) for each in written])


async def _answers_us(heard: GitHubEventContext, comment: ReviewComment) -> bool:
    if (first := comment.in_reply_to_id) is None:
        return False
    found = await open_without_user_check(heard.desk, heard.repository)
    every = list_review_comments(found.session, found.info.full_name, comment.number)
    earlier = [
        each async for each in every if first in (each.id, each.in_reply_to_id) and each.id < comment.id
    ]
    return bool(earlier) and await _is_ours(found, earlier[-1])


async def _is_ours(found: RepositoryAccess, writing: AuthoredContent) -> bool:
    """Whether RepoDesk wrote it: by author and marker, since a shared token's account is also a person's."""
    return is_marked(writing.body) and writing.user.login.lower() == (await found.session.login()).lower()


async def _pass_to_task(heard: GitHubEventContext, task: Task, writing: AuthoredContent, text: str) -> None:
    desk, tx, login = heard.desk, heard.tx, writing.user.login
    if not await is_entitled(desk, tx, heard.repository, writing.user):
        return
    if current := await _lock_open(heard, task):
        await tasks.note(tx, current, heard.key, Voice.PERSON, text, author=f"{login}, on GitHub,")
        news = f"{link(f'{login} wrote on GitHub', writing.html_url)}, and Codex gets it next:"
        shown = quote(cut(writing.body.strip() or text, 500))
        await tasks.say(desk, tx, current, heard.key, f"{news}\n\n{shown}", silent=True)
        await tasks.take_up(desk, tx, current)
        acknowledge(heard, writing)


async def _check_failed(heard: GitHubEventContext, check: CheckRun, branch: str) -> None:
    desk, tx = heard.desk, heard.tx
    open_tasks = await coding.open_in_repository(tx, heard.repository.id)
    task = next((task for task in open_tasks if task.branch == branch), None)
    task = task and await _lock_open(heard, task)
    if not (task and task.result and task.result.commit == check.head_sha):
        return
    repaired = {*task.repaired_commits, check.head_sha}
    news = f"The GitHub check {code(cut(check.name, 100))} failed on {literal(task.title)}."
    if len(repaired) > (await coding.rules(tx, task.repository_id)).github_repairs:
        fix = Button(label="Fix", data=f"{tasks.REPAIR}:{task.id.hex}:{check.head_sha[:12]}")
        offer = f"{news} Reply to this message to have it repaired."
        await tasks.say(desk, tx, task, heard.key, offer, ((fix,),))
        return
    task.repaired_commits = tuple(sorted(repaired))
    failure = f"{check.name}, on GitHub"  # the turn begins by reading its log
    await tasks.note(tx, task, heard.key, Voice.REPODESK, prompt("repair", failures=failure))
    await tasks.say(desk, tx, task, heard.key, f"{news} Codex will try to repair it.", silent=True)
    await tasks.take_up(desk, tx, task)


async def _propose_for_issue(heard: GitHubEventContext, number: int, by: Account, words: str) -> bool:
    """Proposes a task for an issue.

    Where the asker is not known as a member, the workspace's most senior one decides.
    """
    desk, tx, repository = heard.desk, heard.tx, heard.repository
    if not await is_entitled(desk, tx, repository, by):
        return False
    found = await open_without_user_check(desk, repository)
    if (await get_issue(found.session, found.info.full_name, number)).is_pull:
        return False
    asker = None if repository.is_shared else await member_behind(tx, repository, by)
    if (actor := asker or await acting_member(tx, repository)) is None:
        return False
    body = cut(f"{by.login} asks for this on GitHub. {words}".strip(), proposals.LONGEST_TEXT)
    wanted = proposals.TaskArguments(repo=repository.full_name, title=f"#{number}", body=body, issue=number)
    try:
        new, rules = await proposals.draft(desk, actor, wanted)
        if asker and rules.start_directly:
            await proposals.start(desk, tx, heard.key, actor, new)
        else:
            await propose(desk, tx, heard.key, actor, proposals.START, new)
    except Unavailable:
        raise
    except Problem as problem:
        asked = f"{by.login} asked for a task on {repository.full_name}#{number}, which cannot start."
        await desk.outbox.post(tx, heard.key, actor, literal(f"{asked} {problem}"))
    return True


async def _task_of_pull(heard: GitHubEventContext, number: int) -> Task | None:
    open_tasks = await coding.open_in_repository(heard.tx, heard.repository.id)
    return next((task for task in open_tasks if task.pull and task.pull.number == number), None)


async def _lock_open(heard: GitHubEventContext, task: Task) -> Task | None:
    current = await heard.tx.lock(Task, task.id)
    return current if current and not current.ended_at else None


LISTENER = Listener(
    [PullChanged, Commented, ReviewCommented, Reviewed, CheckFinished, IssueLabeled, IssueOpened],
    _on_event,
    coding.watched,
    name="coding",
)
