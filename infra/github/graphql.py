"""GitHub's GraphQL API, for what REST lacks or needs many requests for. It reports errors under HTTP 200."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import AliasGenerator, ConfigDict
from pydantic.alias_generators import to_camel

from infra.github.client import GRAPHQL, GitHubSession
from infra.github.decoding import validate
from infra.github.transport import SECONDARY_LIMIT_WAIT, unanswered
from models.failures import CallFailed, NotSent, Refused
from models.github.content import GitHubData
from models.github.types import GitHubCause

T = TypeVar("T")

_REFUSALS = {
    "FORBIDDEN": GitHubCause.FORBIDDEN,
    "INSUFFICIENT_SCOPES": GitHubCause.FORBIDDEN,
    "NOT_FOUND": GitHubCause.NOT_FOUND,
    "UNPROCESSABLE": GitHubCause.INVALID,
}


class Node(GitHubData):
    model_config = ConfigDict(alias_generator=AliasGenerator(validation_alias=to_camel))


class PageInfo(Node):
    has_next_page: bool = False
    end_cursor: str | None = None


class Connection(Node, Generic[T]):
    """A node that the token may not read is null."""

    nodes: tuple[T | None, ...] = ()
    page_info: PageInfo = PageInfo()

    @property
    def readable(self) -> list[T]:
        return [node for node in self.nodes if node is not None]


class _Error(GitHubData):
    type: str = ""
    path: tuple[str | int, ...] = ()


class _Reply(GitHubData):
    data: Any = None
    errors: tuple[_Error, ...] = ()


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    refused_fields: frozenset[str]  # these are null in `value` because of an error


async def query(
    session: GitHubSession, text: str, variables: Mapping[str, object], shape: type[T], *, at: str
) -> Answer[T]:
    """Runs a GraphQL query. `at` is the dotted path of the value in the reply's data."""
    return await _execute(session, text, variables, shape, at, repeatable=True)


async def mutate(session: GitHubSession, text: str, variables: Mapping[str, object], *, at: str) -> None:
    await _execute(session, text, variables, dict, at, repeatable=False)


def repository_variables(full_name: str) -> dict[str, object]:
    owner, _, name = full_name.partition("/")
    return {"owner": owner, "name": name}


async def _execute(
    session: GitHubSession,
    text: str,
    variables: Mapping[str, object],
    shape: type[T],
    at: str,
    *,
    repeatable: bool,
) -> Answer[T]:
    request = {"query": text, "variables": dict(variables)}
    reply = (await session.write("POST", GRAPHQL, request, 200, repeatable=repeatable)).parse(_Reply)
    data = reply.data
    for field in at.split("."):
        data = data.get(field) if isinstance(data, dict) else None
    if data is None:
        raise _failure({error.type for error in reply.errors}, repeatable)
    try:
        value = validate(data, shape)
    except ValueError:
        raise unanswered(repeatable) from None
    return Answer(value, frozenset(str(error.path[-1]) for error in reply.errors if error.path))


def _failure(kinds: set[str], repeatable: bool) -> CallFailed:
    if kinds & {"RATE_LIMITED", "RATE_LIMIT"}:
        return NotSent(GitHubCause.RATE_LIMIT, retry_after=SECONDARY_LIMIT_WAIT)
    causes = [cause for kind, cause in _REFUSALS.items() if kind in kinds]
    return Refused(causes[0]) if causes else unanswered(repeatable)
