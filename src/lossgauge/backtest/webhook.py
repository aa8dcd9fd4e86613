"""Telling someone. The URL is a secret, so no message here holds any part of it."""

import html
import json
import logging
from collections.abc import Mapping
from typing import Any

from lossgauge.backtest.config import Webhook
from lossgauge.errors import LossgaugeError

_TIMEOUT_SECONDS = 10


def notify(webhook: Webhook | None, content: Mapping[str, Any]) -> str | None:
    """Post `content` if its status is one to tell. The outcome, or None if it is not."""
    if webhook is None or content["status"] not in webhook.on:
        return None
    # Chat services show `text`, and read markup such as <!channel> in it.
    text = html.escape(f"lossgauge backtest: {content['message']}", quote=False)
    if problem := _post(webhook.address(), {"text": text, **content}):
        logging.getLogger("lossgauge").warning("The webhook was not delivered: %s.", problem)
        return f"failed: {problem}"
    return "delivered"


def notify_of_failure(webhook: Webhook | None, error: Exception) -> None:
    # Only lossgauge's own messages are known to be free of credentials.
    cause = str(error) if isinstance(error, LossgaugeError) else type(error).__name__
    notify(webhook, {"status": "failure", "message": f"The run failed: {cause}"})


def _post(url: str, content: Mapping[str, Any]) -> str | None:
    from urllib import request
    from urllib.error import HTTPError

    class NoRedirects(request.HTTPRedirectHandler):
        """Following one would drop the body, and look like a delivery."""

        def redirect_request(self, *arguments: Any) -> None:
            return None

    try:
        post = request.Request(
            url, json.dumps(content).encode(), {"Content-Type": "application/json"}
        )
        request.build_opener(NoRedirects).open(post, timeout=_TIMEOUT_SECONDS).close()
    except HTTPError as error:
        error.close()
        return f"HTTP status {error.code}"
    except Exception as error:
        cause = getattr(error, "reason", None)
        return type(cause if isinstance(cause, Exception) else error).__name__
    return None
