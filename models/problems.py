"""The kinds of `Problem` that the admin API tells apart by status, and a form by field."""

from models.failures import Problem


class Invalid(Problem):
    def __init__(self, field: str, text: str) -> None:
        super().__init__(text)
        self.field = field


class Unauthenticated(Problem):
    pass


class Forbidden(Problem):
    pass


class NotFound(Problem):
    """Also what belongs to someone else, so that its existence is not given away."""

    def __init__(self, text: str = "There is no such thing here, or it is not yours to see.") -> None:
        super().__init__(text)


class Conflict(Problem):
    """The request is sound, but not as things stand."""


class Stale(Conflict):
    def __init__(self) -> None:
        super().__init__("This was changed after you read it. Read it again, then repeat your change.")


class TooOften(Problem):
    def __init__(self, text: str, retry_after: int) -> None:
        super().__init__(text)
        self.retry_after = retry_after
