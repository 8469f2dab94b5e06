"""The token with which the bank's backend lets a customer or a visitor into one conversation."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from uuid import uuid4

from django.core import signing
from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field

from agents_app.channels import routes
from agents_app.channels.models import ChatToken
from agents_app.channels.webchat import notifications, unread
from agents_app.conversations import selectors
from agents_app.conversations.models import Conversation, conversation_id
from agents_app.conversations.routing import GivenLanguage, Identifier
from agents_app.engine import inputs
from agents_app.engine.channels import Channel, ChannelError
from agents_app.engine.identity.levels import Assurance, check_assurance
from agents_app.engine.runtime import Runtime
from agents_app.engine.state import ConversationState

SECONDS = 300
#: How long a `ChatToken` row is kept. It is longer than a token and its socket can last.
KEPT = timedelta(hours=1)
#: A conversation counts as active for this long after its last change, because more messages may follow.
ACTIVE = timedelta(days=1)
_SALT = "zolva.webchat"


class WebChatTokenRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    channel: Identifier
    agent: Identifier
    customer_ref: Identifier | None = Field(
        None, description="The customer, as your own sign-in verified them. Leave it out for a visitor."
    )
    assurance: Assurance | None = Field(
        None,
        description="How well you verified them. By default, `basic`. `strong` lapses, counted from now.",
    )
    session_id: Identifier | None = Field(
        None,
        description="Your name for the conversation. By default, each customer has one. "
        "A visitor needs one that nobody can guess or choose.",
    )
    timezone: str | None = Field(
        None, description="The customer's IANA time zone.", examples=["Asia/Kolkata"]
    )
    language: GivenLanguage = None


class WebChatToken(BaseModel):
    token: str
    expires_in: int = Field(description="Seconds within which it must be used.")
    session_id: str = Field(description="The conversation, as the other routes name it.")
    active: bool = Field(description="A message is unread or may come, so a closed widget connects too.")
    language: str | None = Field(description="The language in which the widget starts, if there is one.")


class WebChatSignOut(BaseModel):
    model_config = ConfigDict(extra="forbid")

    customer_ref: Identifier = Field(description="The customer whose chats end, on every device.")


@dataclass(frozen=True)
class Grant:
    """The contents of a token."""

    channel: str
    agent: str
    address: str
    #: None for an anonymous visitor.
    customer_ref: str | None = None
    timezone: str | None = None
    #: The id of its `ChatToken`.
    id: str = ""
    #: The API key that asked for it.
    key_id: int | None = None
    language: str | None = None
    assurance: Assurance | None = None
    #: With `strong`: when the token was issued. Using the token again does not make `strong` last longer.
    verified_at: str | None = None

    @property
    def session_id(self) -> str:
        return f"{self.channel}:{self.address}"

    def require_access(self, conversation: Conversation) -> None:
        """Raise `WrongCustomer` if the conversation is another's.

        A visitor keeps the conversation in which a tool verified them, until the bank names its customer.
        """
        if conversation.customer_ref in (None, self.customer_ref):
            return
        if (
            self.customer_ref
            or ConversationState.model_validate_json(conversation.state).identified_by != "tool"
        ):
            raise inputs.WrongCustomer

    def route_in(self, runtime: Runtime) -> tuple[Channel, str]:
        """The channel and its `routes.removal_reason`. Raises `ChannelError` or `UnknownAgent`."""
        removal = routes.removal_reason(runtime, self.channel, self.agent)
        channel = routes.channel_named(runtime, self.channel)
        if channel is None or not channel.is_web_chat:
            raise ChannelError(f'The adapter of the channel "{self.channel}" is not webchat.')
        return channel, removal


def grant_for(request: WebChatTokenRequest, runtime: Runtime, key_id: int | None = None) -> Grant:
    """Check a request for a token. On a removed route, only a conversation that has begun gets one."""
    customer_ref = request.customer_ref and inputs.check_id("customer_ref", request.customer_ref)
    if not (customer_ref or request.session_id):
        raise inputs.InputError("Give a customer_ref or, for an anonymous visitor, a session_id.")
    address = inputs.check_id("session_id", request.session_id or customer_ref)
    zone = None if request.timezone is None else inputs.check_timezone(request.timezone)
    language = inputs.check_language(request.language)
    grant = Grant(request.channel, request.agent, address, customer_ref, zone, uuid4().hex, key_id, language)
    if check_assurance(request.assurance, customer_ref) == "strong":
        grant = replace(grant, assurance="strong", verified_at=timezone.now().isoformat())
    channel, _removal = grant.route_in(runtime)
    if (conversation := selectors.find(channel.session_id(address))) is None:
        routes.require_live(runtime, grant.channel, grant.agent)
    else:
        grant.require_access(conversation)
    return grant


def issue(grant: Grant, languages: Sequence[str] = ()) -> WebChatToken:
    """`languages` are the workspace's."""
    pk = conversation_id(grant.session_id)
    ChatToken.objects.create(
        id=grant.id, customer_ref=grant.customer_ref or "", conversation_id=pk, created_at=timezone.now()
    )
    contents = {name: value for name, value in asdict(grant).items() if value is not None}
    token = signing.dumps(contents, salt=_SALT)
    conversation = selectors.find(grant.session_id)
    known = conversation.language if conversation else ""
    return WebChatToken(
        token=token,
        expires_in=SECONDS,
        session_id=grant.session_id,
        active=conversation is not None and _is_active(conversation),
        language=known or grant.language or next(iter(languages), None),
    )


def _is_active(conversation: Conversation) -> bool:
    is_recent = timezone.now() - conversation.updated_at < ACTIVE
    return is_recent or conversation.with_human or unread.has_unread(conversation)


def read(token: str) -> Grant | None:
    try:
        grant = Grant(**signing.loads(token, salt=_SALT, max_age=SECONDS))
    except signing.BadSignature:
        return None
    return grant if grant.id else None


def is_signed_in(grant: Grant) -> bool:
    return ChatToken.objects.filter(pk=grant.id).exists()


def sign_out(customer_ref: str) -> int:
    """End every token issued to the customer so far. Call it in a transaction. Returns how many."""
    conversations = Conversation.objects.filter(customer_ref=customer_ref).values("pk")
    as_a_visitor = Q(customer_ref="", conversation_id__in=conversations)
    return _end(ChatToken.objects.filter(Q(customer_ref=customer_ref) | as_a_visitor))


def sign_out_visitors(session_ids: Collection[str]) -> int:
    """As `sign_out`, for the anonymous tokens of these conversations."""
    pks = [conversation_id(each) for each in session_ids]
    return _end(ChatToken.objects.filter(customer_ref="", conversation_id__in=pks))


def sign_out_holder(grant: Grant) -> int:
    return sign_out(grant.customer_ref) if grant.customer_ref else sign_out_visitors([grant.session_id])


def _end(tokens: QuerySet[ChatToken]) -> int:
    for pk in set(tokens.values_list("conversation_id", flat=True)):
        notifications.notify(pk)
    return tokens.delete()[0]


def delete_expired() -> None:
    if (expired := ChatToken.objects.filter(created_at__lt=timezone.now() - KEPT)).exists():
        expired.delete()
