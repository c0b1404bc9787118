"""The three ways an outside call can fail. Which one it was decides whether it may be repeated."""


class CallFailed(Exception):
    """Carries a fixed code and never the service's own words, which can hold secrets or user text."""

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
