"""The adapters that `adapter:` can name in `channels.yaml`, and the functions that `identify:` can name."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from agents_app.engine.channels import schema
from agents_app.engine.channels.adapters.local import FakeChannel, LogChannel, WebChatChannel
from agents_app.engine.channels.adapters.twilio import TwilioChannel
from agents_app.engine.channels.adapters.webhook import WebhookChannel
from agents_app.engine.channels.adapters.whatsapp import WhatsAppChannel
from agents_app.engine.channels.base import AdapterTransport, ChannelAdapter, Transport

#: Takes the channel's name and the sender's address. Returns the `customer_ref`, or None if it is unknown.
Identifier = Callable[[str, str], Awaitable[str | None] | str | None]

_BUILT_IN: dict[str, tuple[type[schema.ChannelSettings], Callable[[Any], Transport]]] = {
    "webhook": (
        schema.WebhookSettings,
        lambda s: WebhookChannel(s.url, secret=s.secret, inbound_secret=s.inbound_secret, timeout=s.timeout),
    ),
    "webchat": (schema.WebChatSettings, lambda s: WebChatChannel()),
    "whatsapp": (schema.WhatsAppSettings, WhatsAppChannel),
    "twilio": (schema.TwilioSettings, TwilioChannel),
    "log": (schema.LocalSettings, lambda s: LogChannel(inbound_secret=s.inbound_secret)),
    "fake": (schema.LocalSettings, lambda s: FakeChannel(inbound_secret=s.inbound_secret)),
}
_registered: dict[str, Callable[..., ChannelAdapter]] = {}
identifiers: dict[str, Identifier] = {}


def register_channel(name: str, factory: Callable[..., ChannelAdapter]) -> None:
    """Make `adapter: <name>` usable. `factory`, a class or a function, gets the `options` as keywords."""
    if name in _BUILT_IN:
        raise ValueError(f'"{name}" is a built-in channel adapter. Choose another name.')
    if not callable(factory):
        raise TypeError(f'Register "{name}" with a class or a function that makes the adapter.')
    _registered[name] = factory


def register_identifier(name: str, function: Identifier) -> None:
    """Make `identify: <name>` usable. `function(channel, sender)` may be async.

    It returns the sender's `customer_ref`, or None if the sender is unknown.
    """
    if not callable(function):
        raise TypeError(f'Register "{name}" with a function of the channel and the sender.')
    identifiers[name] = function


def adapter_names() -> list[str]:
    return sorted({*_BUILT_IN, *_registered})


def settings_of(adapter: str) -> type[schema.ChannelSettings]:
    return _BUILT_IN[adapter][0] if adapter in _BUILT_IN else schema.CustomSettings


def options_problem(settings: schema.CustomSettings) -> str | None:
    try:
        inspect.signature(_registered[settings.adapter]).bind(**settings.options)
    except TypeError as error:
        return f'The "options" do not suit the adapter {settings.adapter}: {error}.'
    return None


def build_transport(settings: schema.ChannelSettings) -> Transport:
    """`settings` has its `${ENV:...}` references resolved."""
    if isinstance(settings, schema.CustomSettings):
        return as_transport(_registered[settings.adapter](**settings.options), settings.inbound_secret)
    _settings_class, build = _BUILT_IN[settings.adapter]
    return build(settings)


def as_transport(adapter: ChannelAdapter, inbound_secret: str | None = None) -> Transport:
    # A subclass that overrides `send` expects it to be called.
    if not isinstance(adapter, Transport) or type(adapter).send is not Transport.send:
        return AdapterTransport(adapter, inbound_secret)
    adapter.inbound_secret = inbound_secret or adapter.inbound_secret
    return adapter
