"""Where a repository lives, and what was read from it."""

from pydantic import SecretStr

from models.frozen import Frozen


class Remote(Frozen):
    clone_url: str
    token: SecretStr
    default_branch: str


class Span(Frozen):
    """Lines `start` to `end` of a file, counted from 1, both included."""

    path: str
    start: int
    end: int


class Reading(Frozen):
    """Text for a model. `spans` names exactly the source lines in it, so that citations can be checked."""

    text: str
    spans: tuple[Span, ...] = ()
    base: str | None = None  # of a diff: the commit that the `removed` lines are in
    removed: tuple[Span, ...] = ()
