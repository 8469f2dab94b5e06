"""Strict stand-ins for the WhatsApp Cloud API, Twilio and a bank's gateway, and the requests that they make.

Each refuses what its provider's documentation refuses. They sign with their own code, not the product's.
"""

import base64
import hashlib
import hmac
import itertools
import json
import re
import time
from urllib.parse import parse_qsl

from tests.support.loopback import Loopback, Reply

SECRETS = {
    "OUT": "gateway-out",
    "IN": "gateway-in",
    "WA_TOKEN": "wa-access",
    "WA_SECRET": "app-secret",
    "WA_VERIFY": "wa-verify",
    "TW_TOKEN": "12345",
}
PHONE_NUMBER_ID, ACCOUNT_SID, BANK_NUMBER = "1055501", "AC" + "0" * 32, "+14155550100"
CUSTOMER = "+14155550123"

_ids = itertools.count(1)


def _units(text):
    return len(text.encode("utf-16-le")) // 2


class _Provider(Loopback):
    def __init__(self):
        super().__init__(self.handle)
        #: What was accepted: (recipient, text), and the ids given.
        self.sent, self.ids = [], []
        #: The buttons of each: a list of {id, label}.
        self.choices = []

    @property
    def texts(self):
        return [text for _, text in self.sent]


class Gateway(_Provider):
    def handle(self, request):
        stamp = request.headers["x-zolva-timestamp"]
        expected = hmac.new(
            SECRETS["OUT"].encode(), f"{stamp}.".encode() + request.body, "sha256"
        ).hexdigest()
        if request.headers["x-zolva-signature"] != expected or abs(time.time() - int(stamp)) > 300:
            return Reply(401)
        assert request.json.get("choices") != []
        assert set(request.json) - {"choices", "sources"} == {"session_id", "text", "message_id"}
        if request.json["message_id"] not in self.ids:
            self.ids.append(request.json["message_id"])
            self.sent.append((request.json["session_id"], request.json["text"]))
            self.choices.append(request.json.get("choices", []))
        return Reply(204)


def graph_error(status, code, **options):
    return Reply(
        status, {"error": {"message": f"(#{code})", "type": "OAuthException", "code": code}}, **options
    )


def _fits(text, limit):
    return isinstance(text, str) and 0 < _units(text) <= limit


def _interactive_items(message):
    """Its buttons or rows, or None if WhatsApp would refuse the message."""
    action = message["action"]
    if message["type"] == "button":
        items = [button["reply"] for button in action["buttons"] if button["type"] == "reply"]
        most, id_chars, title_chars, keys = 3, 256, 20, {"id", "title"}
    elif message["type"] == "list" and _fits(action["button"], 20) and len(action["sections"]) == 1:
        [section] = action["sections"]
        if set(section) != {"title", "rows"} or not _fits(section["title"], 24):
            return None
        items = section["rows"]
        most, id_chars, title_chars, keys = 10, 200, 24, {"id", "title", "description"}
    else:
        return None
    checks = [
        set(message) == {"type", "body", "action"} and _fits(message["body"]["text"], 1024),
        0 < len(items) <= most,
        all(len({item[name] for item in items}) == len(items) for name in ("id", "title")),
        all(set(item) <= keys and _fits(item.get("description", "-"), 72) for item in items),
        all(_fits(item["id"], id_chars) and item["id"] == item["id"].strip() for item in items),
        all(
            _fits(item["title"], title_chars) and not re.search(r"[*_~`\n]", item["title"]) for item in items
        ),
    ]
    return items if all(checks) else None


class WhatsAppApi(_Provider):
    def __init__(self):
        super().__init__()
        #: Who has written within 24 hours.
        self.window = set()
        self.clock = time.time

    def handle(self, request):
        if (request.method, request.path) != ("POST", f"/v25.0/{PHONE_NUMBER_ID}/messages"):
            return graph_error(400, 100)
        if request.headers.get("authorization") != f"Bearer {SECRETS['WA_TOKEN']}":
            return graph_error(401, 190)
        if request.headers.get("content-type") != "application/json":
            return graph_error(400, 100)
        body = request.json
        to, kind = body.get("to") or body.get("recipient"), body.get("type")
        named = "to" if to.isdigit() else "recipient"
        keys = {"messaging_product", named, "type", kind, "biz_opaque_callback_data"}
        if set(body) != keys or body["messaging_product"] != "whatsapp":
            return graph_error(400, 100)
        items = []
        if kind == "interactive":
            text, items = body[kind]["body"]["text"], _interactive_items(body[kind])
            if items is None:
                return graph_error(400, 131009)
            if to not in self.window:
                return graph_error(400, 131047)
        elif kind == "template":
            template = body["template"]
            if (template["name"], template["language"]) != ("notice", {"code": "en"}):
                return graph_error(404, 132001)
            [component] = template["components"]
            [parameter] = component["parameters"]
            text = parameter["text"]
            if component["type"] != "body" or re.search(r"[\n\t]| {5}", text) or len(text) > 1024:
                return graph_error(400, 132018)
        elif not 0 < _units(text := body["text"]["body"]) <= 4096:
            return graph_error(400, 100)
        elif to not in self.window:
            return graph_error(400, 131047)
        self.choices.append([{"id": item["id"], "label": item["title"]} for item in items])
        self.sent.append((to, text))
        self.ids.append(f"wamid.OUT{next(_ids)}")
        return {"messaging_product": "whatsapp", "messages": [{"id": self.ids[-1]}]}

    def message(self, text=None, *, sender=CUSTOMER[1:], at=None, **more):
        if at is None or self.clock() - at < 24 * 3600:
            self.window.add(sender)
        content = {"type": "text", "text": {"body": text}} if text is not None else {}
        who = {"from" if sender.isdigit() else "from_user_id": sender}
        return {
            "id": f"wamid.IN{next(_ids)}",
            **who,
            "timestamp": str(at or int(self.clock())),
            **content,
            **more,
        }

    def press(self, choices, index):
        """The customer taps one of a message's `choices`."""
        kind = "button_reply" if len(choices) <= 3 else "list_reply"
        reply = {"id": choices[index]["id"], "title": choices[index]["label"]}
        return self.message(type="interactive", interactive={"type": kind, kind: reply})

    def edit(self, original, text=None, **content):
        """The customer changed the text or caption of `original`. The edit has an id of its own."""
        content = content or {"type": "text", "text": {"body": text}}
        return self.message(type="edit", edit={"original_message_id": original["id"], "message": content})

    def revoke(self, original):
        return self.message(type="revoke", revoke={"original_message_id": original["id"]})

    def call_permission(self, response="accept"):
        reply = {"response": response, "response_source": "user_action"}
        interactive = {"type": "call_permission_reply", "call_permission_reply": reply}
        return self.message(type="interactive", interactive=interactive)

    def unsupported(self, kind):
        """What comes in place of a kind of message whose content the Cloud API does not pass on."""
        errors = [{"code": 131051, "title": "Message type unknown"}]
        return self.message(type="unsupported", unsupported={"type": kind}, errors=errors)

    @classmethod
    def call_notification(cls):
        """A call's events have a field of their own, and statuses that are not those of a message."""
        ringing = {"id": "wacid.1", "type": "call", "status": "RINGING", "recipient_id": CUSTOMER[1:]}
        payload = cls.notification(statuses=[ringing])
        [change] = payload["entry"][0]["changes"]
        change["field"] = "calls"
        change["value"]["calls"] = [{"id": "wacid.1", "from": CUSTOMER[1:], "event": "connect"}]
        return payload

    @staticmethod
    def notification(*messages, statuses=(), number=PHONE_NUMBER_ID, contacts=()):
        value = {"messaging_product": "whatsapp", "metadata": {"phone_number_id": number}}
        lists = {"messages": messages, "statuses": statuses, "contacts": contacts}
        value |= {name: list(items) for name, items in lists.items() if items}
        entry = {"id": "1", "changes": [{"field": "messages", "value": value}]}
        return {"object": "whatsapp_business_account", "entry": [entry]}

    @staticmethod
    def signed(payload, secret=SECRETS["WA_SECRET"]):
        body = json.dumps(payload).encode()
        digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        headers = {"X-Hub-Signature-256": f"sha256={digest}", "Content-Type": "application/json"}
        return {"content": body, "headers": headers}


def twilio_error(status, code, **options):
    return Reply(status, {"code": code, "message": f"About {CUSTOMER}", "status": status}, **options)


class TwilioApi(_Provider):
    def __init__(self):
        super().__init__()
        self.blocked, self.forms = set(), []

    def handle(self, request):
        if (request.method, request.path) != ("POST", f"/2010-04-01/Accounts/{ACCOUNT_SID}/Messages.json"):
            return twilio_error(404, 20404)
        login = base64.b64encode(f"{ACCOUNT_SID}:{SECRETS['TW_TOKEN']}".encode()).decode()
        if request.headers.get("authorization") != f"Basic {login}":
            return twilio_error(401, 20003)
        if request.headers.get("content-type") != "application/x-www-form-urlencoded":
            return twilio_error(400, 21604)
        form = dict(parse_qsl(request.body.decode(), strict_parsing=True))
        assert set(form) <= {"To", "From", "MessagingServiceSid", "Body", "StatusCallback", "ValidityPeriod"}
        faults = {
            21211: not re.fullmatch(r"\+\d{7,15}", form.get("To", "")),
            21606: form.get("From") != BANK_NUMBER,
            21617: not 0 < _units(form.get("Body", "")) <= 1600,
            21609: not form.get("StatusCallback", "https://").startswith(("https://", "http://")),
            21624: not 1 <= int(form.get("ValidityPeriod", 1)) <= 36_000,
            21610: form.get("To") in self.blocked,
        }
        if code := next((code for code, found in faults.items() if found), None):
            return twilio_error(400, code)
        self.forms.append(form)
        self.sent.append((form["To"], form["Body"]))
        self.ids.append(f"SM{next(_ids):032x}")
        return Reply(201, {"sid": self.ids[-1], "status": "queued"})

    def message(self, text, sender=CUSTOMER, **more):
        if text.upper() == "STOP":
            self.blocked.add(sender)
        elif text.upper() == "START":
            self.blocked.discard(sender)
        fields = {"From": sender, "To": BANK_NUMBER, "Body": text, "NumMedia": "0", "SmsStatus": "received"}
        return {"MessageSid": f"SM{next(_ids):032x}", "AccountSid": ACCOUNT_SID, **fields, **more}

    @staticmethod
    def signed(url, form, token=SECRETS["TW_TOKEN"]):
        """By Twilio's own package."""
        from twilio.request_validator import RequestValidator

        return {
            "data": form,
            "headers": {"X-Twilio-Signature": RequestValidator(token).compute_signature(url, form)},
        }


def zolva_signed(payload, secret=SECRETS["IN"], at=None):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    stamp = str(int(at or time.time()))
    digest = hmac.new(secret.encode(), f"{stamp}.".encode() + body, "sha256").hexdigest()
    return {"content": body, "headers": {"X-Zolva-Timestamp": stamp, "X-Zolva-Signature": digest}}


def channels_yaml(gateway, whatsapp, twilio, *, timeout=5, wa="", sms=""):
    return f"""
channels:
  app:
    adapter: webhook
    url: {gateway.url}/send
    secret: ${{ENV:OUT}}
    inbound_secret: ${{ENV:IN}}
    timeout: {timeout}
  wa:
    adapter: whatsapp
    phone_number_id: {PHONE_NUMBER_ID}
    access_token: ${{ENV:WA_TOKEN}}
    app_secret: ${{ENV:WA_SECRET}}
    verify_token: ${{ENV:WA_VERIFY}}
    base_url: {whatsapp.url}
    timeout: {timeout}
    {wa}
  sms:
    adapter: twilio
    account_sid: {ACCOUNT_SID}
    auth_token: ${{ENV:TW_TOKEN}}
    from_number: {BANK_NUMBER}
    base_url: {twilio.url}
    timeout: {timeout}
    {sms}
  ops-log: {{ adapter: log }}
  web: {{ adapter: webchat }}
agents:
  support: [app, wa, sms, ops-log, web]
  hardship: [sms]
"""


class Echo:
    """A model that gives what is in `script`, and otherwise echoes the customer."""

    def __init__(self):
        self.script, self.seen, self.gate = [], [], None

    async def complete(self, *, model, system, messages, tools):
        from tests.support.bank import says

        self.seen.append(messages)
        if self.gate:
            await self.gate.wait()
        return self.script.pop(0) if self.script else says(f"echo {messages[-1].content}")
