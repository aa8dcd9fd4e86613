"""One request to a store: tried again if the store is busy, and reported without credentials."""

import logging
import time
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Any

from lossgauge.errors import ExecutionError
from lossgauge.io.filesystem import AccessDeniedError, Result
from lossgauge.io.urls import Secrets

PAUSES = (0.1, 0.4, 1.5, 4.0)
"""Seconds before each further attempt."""

_BUSY = (408, 429, 500, 502, 503, 504)
_DENIED = (401, 403)
_ABSENT = (404, 410)
_DROPPED = ("ServerDisconnectedError", "ClientPayloadError", "ConnectionResetError")

_log = logging.getLogger(__name__)


def request(action: Callable[[], Result], purpose: str, secrets: Secrets) -> Result | None:
    """The result of `action`, or None if its path does not exist.

    `purpose` completes "Cannot ..." in an error.
    """
    pauses = iter(PAUSES)
    while True:
        try:
            return action()
        except Exception as error:
            causes = list(_chain(error))
        status = next(filter(None, map(_status, causes)), None)
        if _is_absence(causes, status):
            return None
        reason = secrets.redact(_reason(causes, status))
        dropped = any(type(each).__name__ in _DROPPED for each in causes)
        if (status in _BUSY or dropped) and (pause := next(pauses, None)) is not None:
            _log.debug("Trying again in %g s to %s: %s", pause, purpose, reason)
            time.sleep(pause)
            continue
        denied = status in _DENIED or isinstance(causes[0], PermissionError)
        # Raised out here, so that the store's own error is not even kept as context.
        raise (AccessDeniedError if denied else ExecutionError)(f"Cannot {purpose}: {reason}")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _status(error: Any) -> int | None:
    """The HTTP status, where botocore, aiohttp, Azure's client or gcsfs puts it."""
    if isinstance(response := getattr(error, "response", None), dict):
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        return status if isinstance(status, int) else None
    found = (getattr(error, name, None) for name in ("status", "status_code", "code"))
    return next((each for each in found if isinstance(each, int)), None)


def _is_absence(causes: list[BaseException], status: int | None) -> bool:
    """fsspec reports any failure of a web server, even a refused connection, as a missing file."""
    if status is not None:
        return status in _ABSENT
    from_web = any(type(each).__module__.startswith("aiohttp") for each in causes)
    timed_out = isinstance(causes[-1], TimeoutError)
    is_missing = isinstance(causes[0], FileNotFoundError | NotADirectoryError)
    return is_missing and not from_web and not timed_out


def _reason(causes: list[BaseException], status: int | None) -> str:
    error = next((each for each in causes if not isinstance(each, FileNotFoundError)), causes[0])
    said = f"{type(error).__name__}: {error}"
    phrase = next((each.phrase for each in HTTPStatus if each == status), None)
    return f"HTTP {status} {phrase} ({said})" if phrase else said
