"""WhatsApp Cloud API."""

import hmac
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from agents_app.engine.channels.adapters import whatsapp_buttons
from agents_app.engine.channels.adapters.provider_call import (
    body_of,
    explain,
    post,
    refusal,
    text_at,
    value_at,
)
from agents_app.engine.channels.base import (
    Call,
    ChannelError,
    ChannelMessage,
    DeliveryReceipt,
    Event,
    Failure,
    Outgoing,
    Part,
    Skipped,
    Transport,
)
from agents_app.engine.channels.options_in_words import with_options
from agents_app.engine.channels.schema import WhatsAppSettings
from agents_app.engine.choices import Choice, is_choice_id
from agents_app.engine.signing import SignatureError

WINDOW_CLOSED = "the customer has not written for 24 hours, so only an approved template can reach them"
TEXT_CHARS = 4096
#: A template's body, with its variable filled in, may be no longer.
TEMPLATE_CHARS = 1024

_ERRORS: dict[str, tuple[Failure, str]] = {
    "4": ("retry", "the app is over its rate limit"),
    "80007": ("retry", "the business account is over its rate limit"),
    "131057": ("retry", "the business account is under maintenance"),
    "190": ("failed", "the access token has expired or is wrong"),
    "130429": ("retry", "too many messages a second"),
    "131056": ("retry", "too many messages to this customer"),
    "131048": ("failed", "the number is limited for spam"),
    "131026": ("failed", "the customer cannot be reached on WhatsApp"),
    "131047": ("failed", WINDOW_CLOSED),
    "131050": ("opted_out", "the customer has opted out"),
}
_STATUSES: dict[str, Literal["sent", "delivered", "read", "failed"]] = {
    "sent": "sent",
    "delivered": "delivered",
    "read": "read",
    "played": "read",
    "failed": "failed",
}
_ATTACHMENTS = ("image", "video", "audio", "document", "sticker", "location", "contacts", "order")
#: Events that WhatsApp lists among the messages, and that ask for no answer.
_IGNORED = (
    "reaction",
    "system",
    "revoke",
    "request_welcome",
    "call_permission_reply",
    "pin",
    "keep_in_chat",
    "poll_update",
)
_PHONE = re.compile(r"\+?([1-9][0-9]{6,14})")
_USER_ID = re.compile(r"[A-Z]{2}\.[A-Za-z0-9.]{1,128}")


def signature(app_secret: str, body: bytes) -> str:
    return "sha256=" + hmac.new(app_secret.encode(), body, "sha256").hexdigest()


def _matches_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


class WhatsAppChannel(Transport):
    max_chars = TEXT_CHARS
    shows_choices = True
    single_route = True
    reply_window = timedelta(hours=24)
    body_bytes = 3 * 1024 * 1024
    acknowledgement = (200, "text/plain", b"")

    def __init__(self, settings: WhatsAppSettings) -> None:
        self._settings = settings

    def handshake(self, query: Mapping[str, str]) -> str:
        given = query.get("hub.verify_token", "")
        if query.get("hub.mode") != "subscribe" or not _matches_secret(given, self._settings.verify_token):
            raise SignatureError("The verify token does not match.")
        return query.get("hub.challenge", "")

    def verify(self, call: Call) -> Any:
        expected = signature(self._settings.app_secret, call.body)
        if not _matches_secret(call.headers.get("x-hub-signature-256", ""), expected):
            raise SignatureError("X-Hub-Signature-256 is missing, or does not match.")
        return call.json()

    def address(self, session_id: str) -> str:
        if phone := _PHONE.fullmatch(session_id):
            return phone[1]
        if not _USER_ID.fullmatch(session_id):
            raise ChannelError("session_id must be a number such as +14155550100, or a WhatsApp user id.")
        return session_id

    async def receive(self, raw: Any) -> list[Event]:
        if not isinstance(value_at(raw, "entry"), list):
            raise ChannelError("The payload is not a WhatsApp notification: it has no list named entry.")
        timed: list[tuple[int, Event]] = []
        for entry in raw["entry"]:
            for change in _items(entry, "changes"):
                if value_at(change, "field") == "messages":
                    timed += self._events(value_at(change, "value"))
        return [event for _, event in sorted(timed, key=lambda pair: pair[0])]

    def _events(self, value: Any) -> Iterator[tuple[int, Event]]:
        """Each event in one notification, with its timestamp."""
        if text_at(value, "metadata", "phone_number_id") != self._settings.phone_number_id:
            yield 0, Skipped("A notification was for another phone_number_id than this channel's.")
            return
        for status in _items(value, "statuses"):
            if text_at(status, "status") in _STATUSES and text_at(status, "id"):
                yield _timestamp(status), _receipt(status)
        for message in _items(value, "messages"):
            if _event_type(message) not in _IGNORED:
                yield _timestamp(message), _message(message, _items(value, "contacts"))

    def split_reply(self, text: str, choices: Sequence[Choice] = ()) -> list[Part]:
        return whatsapp_buttons.parts(text, choices, TEXT_CHARS) if choices else super().split_reply(text)

    async def transmit(self, outgoing: Outgoing) -> str:
        settings = self._settings
        payload = {
            "messaging_product": "whatsapp",
            "to" if outgoing.address.isdigit() else "recipient": outgoing.address,
            "biz_opaque_callback_data": outgoing.message_id,
            **self._content(outgoing),
        }
        url = f"{settings.base_url.rstrip('/')}/{settings.api_version}/{settings.phone_number_id}/messages"
        headers = {"Authorization": f"Bearer {settings.access_token}", "Content-Type": "application/json"}
        answer = await post("WhatsApp", url, json.dumps(payload).encode(), headers, settings.timeout)
        if not answer.is_success:
            kind, cause = explain(text_at(body_of(answer), "error", "code"), _ERRORS)
            raise refusal("WhatsApp", answer, cause, kind)
        if not (provider_id := text_at(body_of(answer), "messages", 0, "id")):
            raise ChannelError("WhatsApp's answer names no message", kind="unknown")
        return provider_id

    def too_late_for(self, text: str) -> str:
        if self._settings.template is None:
            return f"On WhatsApp, {WINDOW_CLOSED}, and the channel has none"
        if len(_one_line(text)) > TEMPLATE_CHARS:
            return f"On WhatsApp, {WINDOW_CLOSED}, and one holds {TEMPLATE_CHARS:,} characters"
        return ""

    def _content(self, outgoing: Outgoing) -> dict[str, Any]:
        if outgoing.outside_window:  # A template's buttons are fixed when it is approved.
            return self._in_template(with_options(outgoing.text, outgoing.choices))
        if outgoing.choices:
            message = whatsapp_buttons.interactive(outgoing.text, outgoing.choices, outgoing.languages)
            return {"type": "interactive", "interactive": message}
        return {"type": "text", "text": {"body": outgoing.text}}

    def _in_template(self, text: str) -> dict[str, Any]:
        template, objection = self._settings.template, self.too_late_for(text)
        if objection or template is None:
            raise ChannelError(objection)
        body = {"type": "body", "parameters": [{"type": "text", "text": _one_line(text)}]}
        named = {"name": template.name, "language": {"code": template.language}, "components": [body]}
        return {"type": "template", "template": named}


def _one_line(text: str) -> str:
    """A template's variable may hold no line break or run of spaces."""
    return " ".join(text.split())


def _items(data: Any, key: str) -> list[Any]:
    found = value_at(data, key)
    return found if isinstance(found, list) else []


def _timestamp(item: Any) -> int:
    stamp = text_at(item, "timestamp")[:11]
    return int(stamp) if stamp.isdecimal() else 0


def _receipt(status: Any) -> DeliveryReceipt:
    kind, cause = explain(text_at(status, "errors", 0, "code"), _ERRORS)
    address = text_at(status, "recipient_id") or text_at(status, "recipient_user_id")
    return DeliveryReceipt(
        text_at(status, "id"),
        _STATUSES[status["status"]],
        cause and f"WhatsApp reports: {cause}",
        text_at(status, "biz_opaque_callback_data"),
        address,
        kind == "opted_out",
    )


def _event_type(message: Any) -> str:
    kind = text_at(message, "type")
    return text_at(message, kind, "type") if kind in ("interactive", "unsupported") else kind


def _message(message: Any, contacts: list[Any]) -> Event:
    # With several contacts, only the message itself can say who sent it.
    only_contact = contacts[0] if len(contacts) == 1 else None
    sender = text_at(message, "from") or text_at(message, "from_user_id")
    sender = sender or text_at(only_contact, "wa_id") or text_at(only_contact, "user_id")
    if not (_PHONE.fullmatch(sender) or _USER_ID.fullmatch(sender)) or not text_at(message, "id"):
        return Skipped("A message had no id, or no sender that could be answered.")
    edited = text_at(message, "type") == "edit"
    content = value_at(message, "edit", "message") if edited else message
    kind = text_at(content, "type")
    button = value_at(content, "interactive", text_at(content, "interactive", "type"))
    text = (
        text_at(content, "text", "body")
        or text_at(content, "button", "text")
        or text_at(button, "title")
        or text_at(content, kind, "caption")
    )
    attachment = ""
    if kind in _ATTACHMENTS:
        attachment = kind
    elif not text.strip():
        attachment = "unsupported message"
    meta = {
        "type": kind,
        "timestamp": text_at(message, "timestamp"),
        "user_id": text_at(message, "from_user_id"),
        "media_id": text_at(content, kind, "id") if attachment else "",
        "original_message_id": text_at(message, "edit", "original_message_id"),
    }
    meta = {name: value[:200] for name, value in meta.items() if value}
    timestamp = _timestamp(message)
    sent_at = datetime.fromtimestamp(timestamp, UTC) if timestamp else None
    # A button that another system sent is read as text. For ours, the turn finds the whole label.
    choice = text_at(button, "id") if is_choice_id(text_at(button, "id")) else None
    return ChannelMessage(
        sender,
        "" if choice else text,
        meta,
        message_id=text_at(message, "id"),
        attachment=attachment,
        sent_at=sent_at,
        edited=edited,
        choice=choice,
        replies_to=text_at(message, "context", "id") or None,
    )
