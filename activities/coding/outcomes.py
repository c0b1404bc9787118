"""Turns an effect's outcome back into its value or its failure, for steps that cannot go on without it."""

from typing import TypeVar

from models.effects import Outcome, Rejected, Released, Succeeded
from models.failures import NotSent, Refused, Uncertain
from models.frozen import Frozen

T = TypeVar("T", bound=Frozen)


def value_of(outcome: Outcome[T]) -> T:
    match outcome:
        case Succeeded(value):
            return value
        case Released(cause, retry_after):
            raise NotSent(cause, retry_after)
        case Rejected(cause):
            raise Refused(cause)
    raise Uncertain(outcome.cause)
