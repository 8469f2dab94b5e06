"""Embeddings from any endpoint that speaks OpenAI's `/embeddings` API."""

import json
from collections.abc import Sequence

from pydantic import BaseModel

from agents_app.engine.bridge import BridgeError, ContextOverflow, deadline
from agents_app.engine.bridge.endpoint import ProviderEndpoint
from agents_app.engine.config.knowledge_schema import EmbeddingsConfig
from agents_app.engine.config.schema import ModelConfig
from agents_app.engine.knowledge.embeddings.embedder import (
    EmbeddingsUnavailable,
    TextRefused,
    Vectors,
    unit_vectors,
)

#: The time limits include retries. A customer waits for a query, and keywords can answer without it.
QUERY_SECONDS = 3.0
BATCH_SECONDS = 15.0
#: Enough for one vector of 8,192 numbers, as indented JSON.
_BYTES_PER_VECTOR = 300_000
#: A model that refuses a text this short is not refusing it for its length.
_SHORT_TEXT = 100


class _Item(BaseModel):
    #: Some servers leave it out.
    index: int | None = None
    embedding: list[float]


class _Answer(BaseModel):
    data: list[_Item]


class OpenAIEmbedder:
    def __init__(self, config: EmbeddingsConfig) -> None:
        """Raises `BridgeError` if the settings cannot work."""
        self._config = config
        self._seconds = config.timeout or BATCH_SECONDS
        self._endpoint = ProviderEndpoint(
            ModelConfig(**config.model_dump(include=set(ModelConfig.model_fields))),
            default_base="https://api.openai.com/v1",
            path="/embeddings",
            key_variable="OPENAI_API_KEY",
            max_bytes=config.batch_size * _BYTES_PER_VECTOR,
        )

    async def identity(self) -> str:
        config = self._config
        parts = [str(self._endpoint.url), config.name, config.extra_body, config.passage_prefix]
        return json.dumps(parts, sort_keys=True)

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return await self._embed([self._config.passage_prefix + text for text in texts], self._seconds)

    async def embed_query(self, text: str) -> Vectors:
        return await self._embed([self._config.query_prefix + text], min(QUERY_SECONDS, self._seconds))

    async def _embed(self, texts: list[str], seconds: float) -> Vectors:
        # `encoding_format` is left to its default, float, since some servers reject the field.
        request = {"model": self._config.name, "input": texts}
        try:
            with deadline(seconds):
                answer, _request_id = await self._endpoint.post(request, _Answer)
                return unit_vectors(_in_order(answer.data), len(texts))
        except ContextOverflow as error:
            if len(texts) == 1 and len(texts[0]) <= _SHORT_TEXT:
                raise EmbeddingsUnavailable(str(error)) from None
        except BridgeError as error:
            raise (TextRefused if error.kind == "refused" else EmbeddingsUnavailable)(str(error)) from None
        return await self._embed_less(texts, seconds)

    async def _embed_less(self, texts: list[str], seconds: float) -> Vectors:
        """Split a batch that is too large. Of one text that is too long, embed the first half."""
        if len(texts) == 1:
            return await self._embed([texts[0][: len(texts[0]) // 2]], seconds)
        middle = len(texts) // 2
        halves = [await self._embed(half, seconds) for half in (texts[:middle], texts[middle:])]
        return unit_vectors([row for half in halves for row in half], len(texts))


def _in_order(items: list[_Item]) -> list[list[float]]:
    by_index = {at if item.index is None else item.index: item.embedding for at, item in enumerate(items)}
    if sorted(by_index) != list(range(len(items))):
        raise EmbeddingsUnavailable("The model's vectors are not numbered once each, from 0.")
    return [by_index[index] for index in range(len(items))]
