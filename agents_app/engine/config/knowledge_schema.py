"""The shape of `knowledge` in `zolva.yaml`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from agents_app.engine.config.fields import (
    Count,
    EnvSection,
    HeaderName,
    HeaderValue,
    Number,
    Section,
    Text,
    Url,
)
from agents_app.engine.config.problems import quoted


class EmbeddingsConfig(EnvSection):
    """The model that lets search find articles by meaning."""

    provider: Literal["openai", "local"] = Field(
        description="openai for any OpenAI-compatible endpoint, or local for an ONNX model."
    )
    name: Text = Field(description="The model's name. For local, its name on the model hub, or a folder.")
    base_url: Url | None = Field(
        default=None, title="address", description="An endpoint to use in place of OpenAI's."
    )
    api_key: HeaderValue | None = Field(
        default=None,
        repr=False,
        title="API key",
        description="An ${ENV:VAR} reference. By default OPENAI_API_KEY is read.",
    )
    timeout: Annotated[Number, Field(gt=0)] | None = Field(
        default=None, description="Seconds to wait for a batch of passages, 15 by default. A query gets 3."
    )
    headers: dict[HeaderName, HeaderValue] = Field(
        default_factory=dict, repr=False, description="HTTP headers added to each request."
    )
    extra_body: dict[str, Any] = Field(
        default_factory=dict, repr=False, description="Fields added to each request, such as dimensions."
    )
    batch_size: Annotated[Count, Field(gt=0, le=256)] = Field(
        default=32, description="The most passages in one request."
    )
    query_prefix: str = Field(default="", description="Put before each query, if the model needs it.")
    passage_prefix: str = Field(default="", description="Put before each passage, if the model needs it.")
    pooling: Literal["mean", "max", "cls", "lasttoken"] | None = Field(
        default=None, description="For local. By default, what the model's files say, else mean."
    )

    @model_validator(mode="after")
    def _settings_suit_the_provider(self) -> Self:
        unused = {
            "local": ("base_url", "api_key", "timeout", "headers", "extra_body"),
            "openai": ("pooling",),
        }
        for key in unused[self.provider]:
            if getattr(self, key):
                raise ValueError(f"cannot have {quoted(key)}, since its provider is {self.provider}.")
        if self.extra_body.get("encoding_format") not in (None, "float"):
            raise ValueError('can only have "float" as its "encoding_format".')
        return self


class KnowledgeSettings(Section):
    """How articles are searched."""

    embeddings: EmbeddingsConfig | None = Field(
        default=None, description="Makes search hybrid. Without it, search is by keywords alone."
    )
