"""Maps a provider's error to a fixed cause, and to whether the call may be repeated."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from models.failures import CallFailed, NotSent, Refused, Uncertain
from models.providers.completions import ModelCause

# Providers agree on neither status nor code, so their wording is the only common ground.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](user_)?(quota|balance|credit|funds)|credit balance|billing_hard_limit"
    r"|usage_limit_reached|exceeded_current_quota|key limit exceeded|budget.{0,20}exceeded"
    r"|specified (workspace )?api usage limits"
)
_TOO_LONG = re.compile(
    r"context[_ ](length|window|size)|(prompt|input) is too long|maximum prompt length"
    r"|exceeds the maximum number of tokens|exceeded model token limit|request too large"
    r"|exceed context limit"
)
_NO_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such|not a valid)[_ ]model|no endpoints found"
    r"|model.{0,120}(not found|not exist|decommissioned)|deploymentnotfound|['\"]model: \S+['\"]"
)
_BLIND = re.compile(
    r"image_url is only supported|unknown variant .image_url|not (a )?multimodal"
    r"|support (for )?(image|vision)|image inputs? (is|are) not supported"
)
_BAD_KEY = re.compile(r"(invalid|incorrect|valid)[_ ]api[_ ]key|api key not valid|authentication_error")
_OVERLOADED = re.compile(r"overloaded|unavailable_error|['\"]unavailable['\"]")
_LOWER_LIMIT = re.compile(
    r"fewer max_tokens.{0,80}can only afford (\d{1,9})"  # OpenRouter, whose balance covers no more
    r"|max_tokens: \d+ > (\d{1,9})|supports at most (\d{1,9}) completion tokens"
    r"|range of max_tokens is \[1, (\d{1,9})"
)
_RESPONSES_ONLY = re.compile(
    r"(use|only supported in) /?v1/responses|chatcompletion operation does not work|operationnotsupported"
)
_RETRY_IN = re.compile(r"(?:try again in|retry in|retry after) (\d+(?:\.\d+)?) ?(ms|s)")


class BadRequest(Refused):
    """Remembers which words the provider used, so that a parameter it named can be left out."""

    def __init__(self, said: str) -> None:
        super().__init__(ModelCause.BAD_REQUEST)
        self._words = frozenset(re.findall(r"[a-z_]+", said))
        self.needs_responses_api = bool(_RESPONSES_ONLY.search(said))

    def names(self, parameter: str) -> bool:
        return parameter in self._words


class LimitTooHigh(Refused):
    """The provider would take the request with an output limit of `allowed` tokens."""

    def __init__(self, cause: str, allowed: int) -> None:
        super().__init__(cause)
        self.allowed = allowed


def failure_of(status: int, said: str, headers: Mapping[str, str]) -> CallFailed:
    said = said.lower()
    if status < 500 and "tool_use_failed" in said:  # first, because it quotes what the model wrote
        return Refused(ModelCause.MALFORMED_CALL)
    if status < 500 and (lower := _LOWER_LIMIT.search(said)):
        cause = ModelCause.QUOTA if status == 402 else ModelCause.BAD_REQUEST
        return LimitTooHigh(cause, int(next(filter(None, lower.groups()))))
    if status in (400, 404) and _RESPONSES_ONLY.search(said):
        return BadRequest(said)
    if status == 402 or _NO_CREDIT.search(said):
        return Refused(ModelCause.QUOTA)
    if status == 429:
        return _too_many_requests(said, headers)
    if status == 401 or _BAD_KEY.search(said):
        return Refused(ModelCause.BAD_KEY)
    if status == 413 or _TOO_LONG.search(said):
        return Refused(ModelCause.CONTEXT_TOO_LONG)
    if _BLIND.search(said):
        return Refused(ModelCause.CANNOT_SEE)
    if "model_not_found" in said or (status < 500 and _NO_MODEL.search(said)):
        return Refused(ModelCause.UNKNOWN_MODEL)
    if status in (503, 529):
        return NotSent(ModelCause.OVERLOADED, _stated_delay(said, headers))
    if status == 501:
        return Refused(ModelCause.NOT_AN_API)
    if status in (408, 504):
        return Uncertain(ModelCause.TIMEOUT)
    if status >= 500:
        return Uncertain(ModelCause.SERVER_ERROR)
    if status == 403:
        return Refused(ModelCause.BAD_KEY)
    if status < 400 or status in (404, 405):
        return Refused(ModelCause.NOT_AN_API)
    return BadRequest(said)


def failure_in_stream(error: object, *, after_output: bool) -> CallFailed:
    """An error under HTTP 200. Once the model has written anything, the call may have been billed."""
    said = str(error)[:4000]
    code = error.get("code") if isinstance(error, dict) else None
    if isinstance(code, int) and 400 <= code < 600:
        status = code
    elif _OVERLOADED.search(said.lower()):
        status = 529
    else:
        status = 429 if "rate_limit" in said else 400 if "invalid_" in said else 500
    failure = failure_of(status, said, {})
    is_verdict = failure.cause == ModelCause.MALFORMED_CALL  # the call is over, and nothing is in doubt
    return Uncertain(failure.cause) if after_output and not is_verdict else failure


def _too_many_requests(said: str, headers: Mapping[str, str]) -> CallFailed:
    if "request too large" in said:  # more than a whole minute's tokens: waiting cannot help
        return Refused(ModelCause.CONTEXT_TOO_LONG)
    delay = _stated_delay(said, headers)
    # Gemini's "Resource has been exhausted (e.g. check quota)" is about capacity, and passes.
    if delay is None and "quota" in said and "resource has been exhausted" not in said:
        return Refused(ModelCause.QUOTA)
    return NotSent(ModelCause.RATE_LIMIT, delay)


def _stated_delay(said: str, headers: Mapping[str, str]) -> float | None:
    stated = headers.get("retry-after", "")
    if re.fullmatch(r"\d{1,9}(\.\d+)?", stated):
        return float(stated)
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds())
    if found := _RETRY_IN.search(said):
        return float(found[1]) / (1000 if found[2] == "ms" else 1)
    return None
