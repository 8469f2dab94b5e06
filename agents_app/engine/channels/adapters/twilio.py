"""SMS through Twilio."""

import base64
import hmac
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

from agents_app.engine.channels import keywords
from agents_app.engine.channels.adapters.provider_call import body_of, explain, post, refusal, text_at
from agents_app.engine.channels.base import (
    Call,
    ChannelError,
    ChannelMessage,
    DeliveryReceipt,
    Event,
    Failure,
    Outgoing,
    Skipped,
    Transport,
)
from agents_app.engine.channels.schema import TwilioSettings
from agents_app.engine.signing import SignatureError

#: The parameter of a status callback's URL that holds our id for the message.
REFERENCE = "zolva_message"

_MAX_VALIDITY_SECONDS = 36_000
_ALGORITHMS = {"HMAC_SHA1": "sha1", "HMAC_SHA256": "sha256"}
_ERRORS: dict[str, tuple[Failure | None, str]] = {
    "20003": (None, "the account SID or auth token is wrong"),
    "21211": (None, "the customer's number is not valid"),
    "21610": ("opted_out", "the customer has opted out"),
    "21611": ("retry", "the number's queue at Twilio is full"),
    "30003": (None, "the customer's phone cannot be reached"),
    "30007": (None, "the carrier filtered the message"),
}
_STATUSES: dict[str, Literal["sent", "delivered", "read", "failed"]] = {
    "sent": "sent",
    "delivered": "delivered",
    "read": "read",
    "undelivered": "failed",
    "failed": "failed",
    "canceled": "failed",
}
_PHONE = re.compile(r"\+[1-9][0-9]{6,14}")
_META = re.compile(r"To|NumMedia|OptOutType|MediaUrl[0-9]|MediaContentType[0-9]")


def signature(secret: str, url: str, fields: Iterable[tuple[str, str]], digest: str = "sha1") -> str:
    signed = url + "".join(name + value for name, value in sorted(set(fields)))
    return base64.b64encode(hmac.digest(secret.encode(), signed.encode(errors="replace"), digest)).decode()


def _url_variants(url: str) -> list[str]:
    """Twilio signs a URL sometimes with its port, and sometimes without."""
    parts = urlsplit(url)
    bare = re.sub(r":[0-9]+$", "", parts.netloc)
    usual = f"{bare}:{443 if parts.scheme == 'https' else 80}"
    return [url, parts._replace(netloc=usual if bare == parts.netloc else bare).geturl()]


class TwilioChannel(Transport):
    single_route = True
    expires = True
    asks_once = True
    own_keywords = frozenset((*keywords.OPT_OUT, *keywords.OPT_IN))
    acknowledgement = (200, "text/xml", b"<Response/>")

    def __init__(self, settings: TwilioSettings) -> None:
        self._settings, self.max_chars = settings, settings.max_chars

    def verify(self, call: Call) -> dict[str, str]:
        try:
            fields = parse_qsl(call.body.decode(), keep_blank_values=True, max_num_fields=1000)
            query, urls = dict(parse_qsl(urlsplit(call.url).query)), _url_variants(call.url)
        except ValueError:
            raise SignatureError("The request is not a form that Twilio could have signed.") from None
        secret, digest = self._signing_key(call.headers.get("x-twilio-webhooks-signature-settings"))
        given = call.headers.get("x-twilio-signature", "").encode(errors="replace")
        if not any(hmac.compare_digest(given, signature(secret, u, fields, digest).encode()) for u in urls):
            raise SignatureError(
                "X-Twilio-Signature is missing, or does not match. It covers the URL: check ZOLVA_PUBLIC_URL."
            )
        return {**dict(fields), REFERENCE: query.get(REFERENCE, "")}

    def _signing_key(self, header: str | None) -> tuple[str, str]:
        """The secret and the hash algorithm that Twilio says it signed with."""
        if header is None:
            return self._settings.auth_token, "sha1"
        stated = dict(part.strip().partition("=")[::2] for part in header.split(","))
        if (digest := _ALGORITHMS.get(stated.get("algorithm", ""))) is None:
            raise SignatureError("The request is signed with an algorithm that is not known.")
        return self._settings.signing_secret or self._settings.auth_token, digest

    def address(self, session_id: str) -> str:
        number = re.sub(r"[ ()-]", "", session_id)
        if not _PHONE.fullmatch(number):
            raise ChannelError("session_id must be a number with its country code, such as +14155550100.")
        return number

    async def receive(self, raw: Any) -> list[Event]:
        form = dict(raw) if isinstance(raw, Mapping) else {}
        sid = text_at(form, "MessageSid")
        if not sid:
            raise ChannelError("The payload is not a Twilio message: it has no MessageSid.")
        status = text_at(form, "MessageStatus")
        if status not in ("", "received"):
            if status not in _STATUSES:
                return []  # It is still in Twilio's queue.
            kind, cause = explain(text_at(form, "ErrorCode"), _ERRORS)
            detail = f"Twilio reports: {cause or status}" if _STATUSES[status] == "failed" else ""
            message_id, address = text_at(form, REFERENCE), text_at(form, "To")
            return [DeliveryReceipt(sid, _STATUSES[status], detail, message_id, address, kind == "opted_out")]
        sender = text_at(form, "From")
        if not _PHONE.fullmatch(sender):
            return [Skipped("A message had no sender that could be answered.")]
        text = text_at(form, "Body")
        attachment = ""
        if text_at(form, "NumMedia") not in ("", "0"):
            attachment = "attachment"
        elif not text.strip():
            attachment = "empty message"
        meta = {name: value for name, value in form.items() if _META.fullmatch(name)}
        # With Advanced Opt-Out, Twilio knows words that the bank has set up there.
        stopped = text_at(form, "OptOutType") == "STOP"
        return [ChannelMessage(sender, text, meta, message_id=sid, attachment=attachment, opted_out=stopped)]

    async def transmit(self, outgoing: Outgoing) -> str:
        settings = self._settings
        form: dict[str, str | int | None] = {
            "To": outgoing.address,
            "From": settings.from_number,
            "MessagingServiceSid": settings.messaging_service_sid,
            "Body": outgoing.text,
        }
        if outgoing.callback_url:
            form["StatusCallback"] = f"{outgoing.callback_url}?{REFERENCE}={outgoing.message_id}"
        if outgoing.valid_for is not None:
            seconds = int(outgoing.valid_for.total_seconds())
            form["ValidityPeriod"] = min(_MAX_VALIDITY_SECONDS, max(1, seconds))
        login = base64.b64encode(f"{settings.account_sid}:{settings.auth_token}".encode()).decode()
        answer = await post(
            "Twilio",
            f"{settings.base_url.rstrip('/')}/2010-04-01/Accounts/{settings.account_sid}/Messages.json",
            urlencode({name: value for name, value in form.items() if value}).encode(),
            {"Authorization": f"Basic {login}", "Content-Type": "application/x-www-form-urlencoded"},
            settings.timeout,
        )
        if not answer.is_success:
            kind, cause = explain(text_at(body_of(answer), "code"), _ERRORS)
            raise refusal("Twilio", answer, cause, kind)
        if not (provider_id := text_at(body_of(answer), "sid")):
            raise ChannelError("Twilio's answer names no message", kind="unknown")
        return provider_id
