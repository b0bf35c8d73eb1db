"""An alert as the body and headers of a request."""

import base64
import hashlib
import hmac
import html
import json
import time

from tailrace.runtime.config.receivers import Receiver, signing_key
from tailrace_services.answers import PublishedAlert

_LONGEST_SLACK_TEXT = 3000


def body_of(receiver: Receiver, alert: PublishedAlert) -> bytes:
    if receiver.format == "json":
        return alert.model_dump_json().encode()
    whose = alert.pipeline if alert.by is None else f"{alert.pipeline} ({alert.by})"
    text = f"{alert.type.replace('_', ' ').capitalize()} in {whose} at {alert.time}: {alert.subject}\n{alert.message}"
    # Slack finds mentions and links between angle brackets, styles with `mrkdwn`, and bare addresses with `parse`.
    plainly = {"mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}
    return json.dumps({"text": html.escape(text[:_LONGEST_SLACK_TEXT], quote=False), **plainly}).encode()


def headers_of(receiver: Receiver, alert: PublishedAlert, body: bytes) -> dict[str, str]:
    """They follow the Standard Webhooks specification, whose ids have no full stop."""
    identity, now = hashlib.sha256(alert.id.encode()).hexdigest()[:32], str(int(time.time()))
    headers = {"content-type": "application/json", "webhook-id": identity, "webhook-timestamp": now}
    if receiver.secret is not None:
        signature = hmac.digest(signing_key(receiver.secret), f"{identity}.{now}.".encode() + body, "sha256")
        headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
    return headers
