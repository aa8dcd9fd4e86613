"""Telling someone. The URL is a secret, so no message here holds any part of it."""

import logging
from collections.abc import Mapping
from time import sleep
from typing import Any, NamedTuple

from lossgauge.backtest.checks.verdicts import BREACH
from lossgauge.backtest.config.tables import Webhook
from lossgauge.backtest.output.messages import body_of
from lossgauge.backtest.summary import Summary
from lossgauge.errors import LossgaugeError

DELIVERED = "delivered"

_TITLE = "lossgauge backtest"
_TIMEOUT_SECONDS = 10
_PAUSES = (0.5, 1.5, 4)
"""The seconds before each further attempt, unless the service asks for others."""
_LONGEST_PAUSE = 60


class _Failure(NamedTuple):
    cause: str
    passing: bool
    """Whether another attempt may succeed."""
    retry_after: float | None = None


def notify(webhook: Webhook | None, summary: Summary) -> str | None:
    """Post the summary if it is one to tell. The outcome, or None if it is not.

    Whatever exits with 3 counts as a breach here, so that no list in `on` misses an alarm.
    """
    events = {summary.status, BREACH} if summary.exit_status else {summary.status}
    if webhook is None or events.isdisjoint(webhook.on):
        return None
    return _deliver(webhook, summary.run.wording.get("title", _TITLE), summary.described())


def notify_of_failure(webhook: Webhook | None, error: Exception) -> None:
    if webhook and "failure" in webhook.on:
        # Only lossgauge's own messages are known to be free of credentials.
        cause = str(error) if isinstance(error, LossgaugeError) else type(error).__name__
        _deliver(webhook, _TITLE, {"status": "failure", "message": f"The run failed: {cause}"})


def _deliver(webhook: Webhook, title: str, content: Mapping[str, Any]) -> str:
    url, body = webhook.address(), body_of(webhook.format, title, content)
    failure = _post(url, body)
    for pause in _PAUSES:
        if failure and failure.passing:
            sleep(min(failure.retry_after or pause, _LONGEST_PAUSE))
            failure = _post(url, body)
    if failure is None:
        return DELIVERED
    logging.getLogger("lossgauge").warning("The webhook was not delivered: %s.", failure.cause)
    return f"failed: {failure.cause}"


def _post(url: str, body: bytes) -> _Failure | None:
    from urllib import request
    from urllib.error import HTTPError

    class NoRedirects(request.HTTPRedirectHandler):
        """Following one would drop the body, and look like a delivery."""

        def redirect_request(self, *arguments: Any) -> None:
            return None

    try:
        post = request.Request(url, body, {"Content-Type": "application/json"})
        request.build_opener(NoRedirects).open(post, timeout=_TIMEOUT_SECONDS).close()
    except HTTPError as error:
        error.close()
        asked = error.headers.get("Retry-After", "")
        passing = error.code == 429 or error.code >= 500
        return _Failure(
            f"HTTP status {error.code}", passing, int(asked) if asked.isdecimal() else None
        )
    except Exception as error:
        reason = getattr(error, "reason", None)
        cause = reason if isinstance(reason, Exception) else error
        return _Failure(type(cause).__name__, isinstance(cause, TimeoutError | ConnectionError))
    return None
