"""Exceptions: the three ways an outside call can fail, and the problems that a person is told about."""


class CallFailed(Exception):
    """An outside call failed.

    It carries a fixed code and never the service's own words, which can hold secrets or user text.
    """

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


class NotSent(CallFailed):
    """The call provably never left, or was refused for now. It is safe to try again."""

    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Refused(CallFailed):
    """The service said no, and would say so again."""


class Uncertain(CallFailed):
    """The service may have acted. The call is never repeated automatically."""


class Problem(Exception):
    """Something a person can put right. Its text is shown to them as it is, without a traceback."""


class Invalid(Problem):
    def __init__(self, field: str, text: str) -> None:
        super().__init__(text)
        self.field = field


class Unauthenticated(Problem):
    pass


class Forbidden(Problem):
    pass


class NotFound(Problem):
    """The thing does not exist, or belongs to someone else, whose data must not be revealed to exist."""

    def __init__(self, text: str = "There is no such thing here, or it is not yours to see.") -> None:
        super().__init__(text)


class Conflict(Problem):
    """The request is valid, but conflicts with the current state."""


class Stale(Conflict):
    def __init__(self) -> None:
        super().__init__("This was changed after you read it. Read it again, then repeat your change.")


class TooOften(Problem):
    def __init__(self, text: str, retry_after: int) -> None:
        super().__init__(text)
        self.retry_after = retry_after
