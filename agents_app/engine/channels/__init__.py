"""Customer channels: adapters, `channels.yaml`, and the hub that joins them to an embedded app."""

from agents_app.engine.channels.adapters.local import FakeChannel, LogChannel
from agents_app.engine.channels.adapters.twilio import TwilioChannel
from agents_app.engine.channels.adapters.webhook import WebhookChannel
from agents_app.engine.channels.adapters.whatsapp import WhatsAppChannel
from agents_app.engine.channels.base import ChannelAdapter, ChannelError, ChannelMessage
from agents_app.engine.channels.channel import Channel, Channels
from agents_app.engine.channels.config import DeclaredChannels, build_channels, load_channels
from agents_app.engine.channels.hub import ChannelHub
from agents_app.engine.channels.registry import register_channel, register_identifier

__all__ = [
    "Channel",
    "ChannelAdapter",
    "ChannelError",
    "ChannelHub",
    "ChannelMessage",
    "Channels",
    "DeclaredChannels",
    "FakeChannel",
    "LogChannel",
    "TwilioChannel",
    "WebhookChannel",
    "WhatsAppChannel",
    "build_channels",
    "load_channels",
    "register_channel",
    "register_identifier",
]
