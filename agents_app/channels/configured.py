"""A release's channels and contact rules, from its runtime."""

from django.conf import settings

from agents_app.conversations.models import Conversation
from agents_app.engine.channels import Channels
from agents_app.engine.channels.file_kind import CHANNELS
from agents_app.engine.contact import ContactGate
from agents_app.engine.runtime import Runtime
from agents_app.releases import live
from audit_app.engine.steps import StoredEnum

#: The `Delivery.kind` of every message to a customer.
DELIVERY_KIND = "channel"


class DeliverySource(StoredEnum):
    """Why a message is being sent: the `source` in its delivery's payload."""

    #: The agent's reply, or a notice.
    REPLY = "reply"
    STAFF = "staff"
    OUTREACH = "outreach"


def channels_of(runtime: Runtime) -> Channels:
    return runtime.get(CHANNELS)


def gate_of(runtime: Runtime) -> ContactGate:
    if runtime.contact_gate is None:
        raise RuntimeError("This runtime has no contact rules, so it may send no outreach.")
    return runtime.contact_gate


def channels_for_console() -> Channels:
    """The newest release's channels, or none if no release is live yet."""
    try:
        return channels_of(live.runtime(newest=True))
    except live.NoRelease:
        return Channels()


def address_of(conversation: Conversation) -> str:
    """The customer's address on the channel, such as a phone number."""
    return conversation.session_id.removeprefix(f"{conversation.channel}:")


def inbound_url(channel: str, agent: str) -> str:
    """The URL at which a provider posts messages. It is only a path if `ZOLVA_PUBLIC_URL` is not set."""
    return f"{settings.ZOLVA_PUBLIC_URL}/channels/{channel}/{agent}"
