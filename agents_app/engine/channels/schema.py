"""The shape of `channels.yaml`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from agents_app.engine.bursts import MAX_PAUSE_SECONDS
from agents_app.engine.config import NOT_SECRET, Count, EnvSection, Number, Section, Text, Url, has_reference
from agents_app.engine.config.schema import NoticeText
from agents_app.engine.languages.notices import standard_text


def _matching(pattern: str, complaint: str) -> AfterValidator:
    def check(text: str) -> str:
        if not has_reference(text) and not re.fullmatch(pattern, text):
            raise ValueError(complaint)
        return text

    return AfterValidator(check)


NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
Secret = Annotated[str, _matching(r"[ -~]+", "must be one line of ASCII text.")]
Timeout = Annotated[Number, Field(gt=0, le=25, description="Seconds to wait for the provider's answer.")]
Origin = Annotated[
    str, _matching(r"https?://[a-z0-9.\[\]:-]+", "must be like https://www.bank.example, with no path.")
]


class ChannelWording(Section):
    """What the platform itself says on a channel."""

    attachment: NoticeText = Field(
        default=standard_text("attachment"),
        description="When the customer sends an image, a recording or anything else with no text.",
    )
    opted_out: NoticeText = Field(
        default=standard_text("opted_out"),
        description="Confirms an opt-out.",
    )
    opted_in: NoticeText = Field(
        default=standard_text("opted_in"),
        description="Confirms that an opt-out is lifted.",
    )


class ChannelSettings(EnvSection):
    """What every channel has."""

    adapter: Text = Field(description="webhook, webchat, whatsapp, twilio, log, fake, or a registered one.")
    formerly: list[str] = Field(
        default_factory=list, description="Earlier names of this channel, whose opt-outs it takes over."
    )
    identify: Text | None = Field(
        default=None, description="The registered function that finds a sender's customer_ref."
    )
    burst_seconds: Annotated[Number, Field(ge=0, le=MAX_PAUSE_SECONDS)] = Field(
        default=0,
        description="Seconds to wait after a message for more, so that they get one reply. 0 is no wait.",
    )
    opt_out_words: Annotated[list[Text], NOT_SECRET] = Field(
        default_factory=list, description="Further messages that opt a customer out, as in other languages."
    )
    messages: Annotated[ChannelWording, NOT_SECRET] = Field(
        default_factory=ChannelWording, description="What the platform says on this channel."
    )


class SignedSettings(ChannelSettings):
    inbound_secret: Secret | None = Field(
        default=None, repr=False, description="Verifies inbound requests. Without it, none is taken."
    )


class LocalSettings(SignedSettings):
    """A channel that reaches no customer."""

    adapter: Literal["log", "fake"]


class CustomSettings(SignedSettings):
    """A channel whose adapter a plugin registered."""

    options: dict[str, Any] = Field(default_factory=dict, repr=False, description="The adapter's settings.")


class WebhookSettings(SignedSettings):
    """The bank's own gateway."""

    adapter: Literal["webhook"]
    url: Url = Field(description="Where replies are posted.")
    secret: Secret = Field(repr=False, description="Signs what is posted to the url.")
    timeout: Timeout = 10


class WebChatSettings(ChannelSettings):
    """The chat widget on the bank's own site."""

    adapter: Literal["webchat"]
    origins: list[Origin] = Field(
        default_factory=list, description="The only sites that may open the chat. By default, any."
    )


class Template(Section):
    """An approved WhatsApp template whose body has one variable, which takes the text."""

    name: Text = Field(description="The template's name.")
    language: Text = Field(description="Its language code, such as en_GB.")


class WhatsAppSettings(ChannelSettings):
    """WhatsApp Cloud API."""

    adapter: Literal["whatsapp"]
    phone_number_id: Annotated[
        str, _matching(r"[0-9]{1,32}", "must be Meta's id for the number, which is all digits.")
    ] = Field(description="Meta's id for the bank's number.")
    access_token: Secret = Field(repr=False, description="Authorises sending.")
    app_secret: Secret = Field(repr=False, description="Verifies inbound requests.")
    verify_token: Secret = Field(repr=False, description="Answers Meta's handshake.")
    template: Template | None = Field(default=None, description="Used once the 24-hour window has closed.")
    api_version: Annotated[str, _matching(r"v[0-9]+\.[0-9]+", "must be like v25.0.")] = Field(
        default="v25.0", description="The Graph API's version."
    )
    base_url: Url = Field(default="https://graph.facebook.com", description="Where the API is.")
    timeout: Timeout = 10


class TwilioSettings(ChannelSettings):
    """SMS through Twilio."""

    adapter: Literal["twilio"]
    account_sid: Annotated[str, _matching(r"AC[0-9A-Za-z]{1,64}", "must begin with AC.")] = Field(
        description="The account's SID."
    )
    auth_token: Secret = Field(repr=False, description="Authorises sending, and verifies inbound requests.")
    from_number: (
        Annotated[str, _matching(r"\+[1-9][0-9]{6,14}|[0-9]{3,8}", "must be like +14155550100.")] | None
    ) = Field(default=None, description="The bank's number or short code.")
    messaging_service_sid: Annotated[str, _matching(r"MG[0-9A-Za-z]{1,64}", "must begin with MG.")] | None = (
        Field(default=None, description="A messaging service, in place of from_number.")
    )
    signing_secret: Secret | None = Field(
        default=None, repr=False, description="The shared key's secret, if Twilio signs with one."
    )
    max_chars: Annotated[Count, Field(ge=70, le=1600)] = Field(
        default=1600, description="A longer reply is sent as several messages."
    )
    base_url: Url = Field(default="https://api.twilio.com", description="Where the API is.")
    timeout: Timeout = 10

    @model_validator(mode="after")
    def _has_a_sender(self) -> Self:
        if not (self.from_number or self.messaging_service_sid):
            raise ValueError('needs a "from_number" or a "messaging_service_sid".')
        return self


class ChannelsFile(Section):
    """`channels.yaml`: where customers can reach the agents."""

    channels: dict[
        str,
        WebhookSettings
        | WebChatSettings
        | WhatsAppSettings
        | TwilioSettings
        | LocalSettings
        | CustomSettings,
    ] = Field(default_factory=dict, description="The channels, by name.")
    agents: dict[str, list[str]] = Field(
        default_factory=dict, description="For each agent, the only channels on which it can be addressed."
    )
