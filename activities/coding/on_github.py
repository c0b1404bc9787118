"""GitHub events that start or continue a task. Only entitled people's words are passed to Codex."""

from activities.approvals.cards import propose
from activities.coding import proposals, tasks
from activities.coding.prompts import prompt
from activities.coding.pulls import end_with_pull
from activities.github.authors import acknowledge, acting_member, may_write, member_has, own_name
from activities.github.formatting import place_of
from activities.github.listener import GitHubEventContext, Listener
from activities.repositories.access import open_without_user_check
from activities.repositories.errors import Unavailable
from activities.repositories.identities import member_behind
from infra.db import coding
from infra.github.issues import get_issue
from infra.github.pulls import get_pull
from models.coding.tables import Task, Voice
from models.failures import Problem
from models.github.content import AuthoredContent, CheckRun, Comment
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
from models.github.types import Account, Permission, is_marked
from models.review.commands import Verb, parse_command
from models.text.markdown import block, code, link, literal, quote
from models.text.shorten import cut


async def _hear(heard: GitHubEventContext) -> None:
    match heard.event:
        case PullChanged(action=PullAction.CLOSED, pull=pull):
            await _closed(heard, pull.number)
        case Commented(comment=comment):
            await _commented(heard, comment)
        case ReviewCommented(comment=comment):
            await _relay(heard, comment.number, comment, place_of(comment))
        case Reviewed(number=number, review=review) if review.state != "approved":
            await _relay(heard, number, review)
        case CheckFinished(check=check, branch=str(branch)) if check.has_failed:
            await _check_failed(heard, check, branch)
        case IssueLabeled(issue=issue, label=label, by=by):
            if label.casefold() == (await coding.rules(heard.tx, heard.repository.id)).label.casefold():
                await _asked_for(heard, issue.number, by, "")
        case IssueOpened(issue=issue) if not is_marked(issue.body):
            if addressed_words(issue.body, await own_name(heard.tx, heard.repository)) is not None:
                await _asked_for(heard, issue.number, issue.user, "")


async def _closed(heard: GitHubEventContext, number: int) -> None:
    if task := await _task_of_pull(heard, number):
        found = await open_without_user_check(heard.desk, heard.repository)
        pull = await get_pull(found.session, found.info.full_name, number)  # it may be open again
        if pull.state == "closed" and (task := await _lock_open(heard, task)):
            await end_with_pull(heard.desk, heard.tx, task, merged=pull.is_merged)


async def _commented(heard: GitHubEventContext, comment: Comment) -> None:
    if await _task_of_pull(heard, comment.number):
        await _relay(heard, comment.number, comment)
    elif (words := addressed_words(comment.body, await own_name(heard.tx, heard.repository))) is not None:
        open_tasks = await coding.open_in_repository(heard.tx, heard.repository.id)
        if task := next((task for task in open_tasks if task.issue_number == comment.number), None):
            await _give(heard, task, comment, "")
        elif await _asked_for(heard, comment.number, comment.user, words):
            acknowledge(heard, comment)


async def _relay(heard: GitHubEventContext, number: int, writing: AuthoredContent, place: str = "") -> None:
    if writing.body.strip() and (task := await _task_of_pull(heard, number)) and not task.fix_of:
        order = parse_command(writing.body, await own_name(heard.tx, heard.repository))
        if order is None or order.verb is Verb.FIX:  # the other commands are the reviewer's
            await _give(heard, task, writing, place)


async def _give(heard: GitHubEventContext, task: Task, writing: AuthoredContent, place: str) -> None:
    desk, tx, login = heard.desk, heard.tx, writing.user.login
    if not await _is_entitled(heard, writing.user):
        return
    if current := await _lock_open(heard, task):
        text = place + writing.body
        await tasks.note(tx, current, heard.key, Voice.PERSON, text, author=f"{login}, on GitHub,")
        news = f"{link(f'{login} wrote on GitHub', writing.html_url)}, and Codex gets it next:"
        await tasks.say(
            desk, tx, current, heard.key, f"{news}\n\n{quote(cut(writing.body, 500))}", silent=True
        )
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
        await tasks.say(desk, tx, task, heard.key, f"{news} Reply to this message to have it repaired.")
        return
    task.repaired_commits = tuple(sorted(repaired))
    output = "\n".join(filter(None, [check.output.title, check.output.summary, check.output.text]))
    failure = f"{check.name}, on GitHub\n{block(cut(output, 6000) or 'It reported no details.')}"
    await tasks.note(tx, task, heard.key, Voice.REPODESK, prompt("repair", failures=failure))
    await tasks.say(desk, tx, task, heard.key, f"{news} Codex will try to repair it.", silent=True)
    await tasks.take_up(desk, tx, task)


async def _asked_for(heard: GitHubEventContext, number: int, by: Account, words: str) -> bool:
    """Where the asker is not known as a member, the workspace's most senior one decides."""
    desk, tx, repository = heard.desk, heard.tx, heard.repository
    if not await _is_entitled(heard, by):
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


async def _is_entitled(heard: GitHubEventContext, account: Account) -> bool:
    """With the App, a member who may write. A shared token knows no members, so GitHub's word is enough."""
    if account.is_bot:
        return False
    if heard.repository.is_shared:
        return await may_write(heard.desk, heard.repository, account)
    member = await member_behind(heard.tx, heard.repository, account)
    return member is not None and await member_has(heard, member, Permission.WRITE)


async def _task_of_pull(heard: GitHubEventContext, number: int) -> Task | None:
    open_tasks = await coding.open_in_repository(heard.tx, heard.repository.id)
    return next((task for task in open_tasks if task.pull and task.pull.number == number), None)


async def _lock_open(heard: GitHubEventContext, task: Task) -> Task | None:
    current = await heard.tx.lock(Task, task.id)
    return current if current and not current.ended_at else None


LISTENER = Listener(
    [PullChanged, Commented, ReviewCommented, Reviewed, CheckFinished, IssueLabeled, IssueOpened],
    _hear,
    coding.watched,
    name="coding",
)
