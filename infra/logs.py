"""Logging. Logs hold event names, ids and an error's location: never message text, secrets or error text."""

import contextlib
import logging
import sys
import traceback
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

import structlog
from structlog.typing import EventDict, WrappedLogger

from models.observability.log_events import EVENTS, UNCATALOGUED, Value, safe

log: structlog.stdlib.BoundLogger = structlog.get_logger()
# Time, level, event and fields of what is not in PostgreSQL yet. A flood drops the oldest.
unstored: deque[tuple[datetime, str, str, dict[str, Value]]] = deque(maxlen=1000)

_ROOT = Path(__file__).parents[1]
_LAYERS = tuple(f"{_ROOT / layer}/" for layer in ("cli", "api", "workflows", "activities", "infra", "models"))
# Every query passes through these, so their frames would hide the caller's.
_EVERY_QUERY = {str(_ROOT / "infra/db" / name) for name in ("database.py", "direct.py")}


def describe(error: BaseException) -> str:
    """An error's type and location. Its text is left out: it can quote a token, a query or a message."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = traceback.extract_tb(error.__traceback__)
    ours = [
        frame for frame in frames if frame.filename.startswith(_LAYERS) and frame.filename not in _EVERY_QUERY
    ]
    places = [
        f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}" for frame in (ours or frames)[-4:]
    ]
    return " < ".join([type(error).__name__, *reversed(places)])


def keep_safe(_: WrappedLogger, __: str, given: EventDict) -> EventDict:
    """Redacts every event, so that no caller has to."""
    name, error = given.pop("event", None), given.pop("error", None)
    event: EventDict = {field: safe(field, value) for field, value in given.items()}
    if isinstance(error, BaseException):
        event["error"] = describe(error)
    if name not in EVENTS:
        name, event["source"] = UNCATALOGUED, safe("source", name)
    return {**event, "event": name}


def _queue_for_storage(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    level = event["level"] if event["level"] in ("info", "warning") else "error"
    detail = {field: value for field, value in event.items() if field not in ("event", "level")}
    unstored.append((datetime.now(UTC), level, event["event"], detail))
    return event


class _Output:
    """Drops a line that cannot be written. Error handlers log, so a full disk must not make logging raise."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, line: str) -> None:
        with contextlib.suppress(OSError):
            self._stream.write(f"{line}\n")
            self._stream.flush()

    debug = info = warning = error = critical = write


class _LibraryLog(logging.Handler):
    """Libraries put URLs and payloads in their messages, so only the place that complained is kept."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        log.warning("library_warning", source=f"{record.name}:{record.module}:{record.lineno}", error=error)


def configure_logs(*, quiet: bool = False) -> None:
    """Readable lines on a terminal, JSON anywhere else."""
    renderer = structlog.dev.ConsoleRenderer() if sys.stdout.isatty() else structlog.processors.JSONRenderer()
    output = _Output(sys.stderr if quiet else sys.stdout)
    structlog.configure(
        processors=[
            keep_safe,
            structlog.processors.add_log_level,
            _queue_for_storage,
            structlog.processors.TimeStamper(fmt="iso"),
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR if quiet else logging.INFO),
        logger_factory=lambda *_: output,
    )
    logging.basicConfig(handlers=[_LibraryLog()], level=logging.WARNING, force=True)
