"""Logs hold event names, ids and the place of an error. Never message text, secrets or an error's words."""

import logging
import sys
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict, WrappedLogger

log: structlog.stdlib.BoundLogger = structlog.get_logger()

_ROOT = Path(__file__).parents[1]
_LAYERS = tuple(f"{_ROOT / layer}/" for layer in ("cli", "api", "workflows", "activities", "infra", "models"))


def describe(error: BaseException) -> str:
    """Its type and where it was raised. Its text can quote a token, a query or a message."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if frame.filename.startswith(_LAYERS)]
    places = [
        f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}" for frame in (ours or frames)[-4:]
    ]
    return " < ".join([type(error).__name__, *reversed(places)])


def _describe_errors(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    if isinstance(error := event.get("error"), BaseException):
        event["error"] = describe(error)
    return event


class _LibraryLog(logging.Handler):
    """Libraries put URLs and payloads in their messages, so only the place that complained is kept."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        log.warning("library_warning", source=f"{record.name}:{record.module}:{record.lineno}", error=error)


def configure_logs(*, quiet: bool = False) -> None:
    """Readable lines on a terminal, JSON anywhere else."""
    renderer = structlog.dev.ConsoleRenderer() if sys.stdout.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[
            _describe_errors,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR if quiet else logging.INFO),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr if quiet else sys.stdout),
    )
    logging.basicConfig(handlers=[_LibraryLog()], level=logging.WARNING, force=True)
