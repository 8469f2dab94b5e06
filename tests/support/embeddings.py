"""A strict mock of OpenAI's embeddings API, and an index built as a workspace's would be."""

import gc
import json
import re
import uuid
import zlib

import pytest

from agents_app.engine.bridge import endpoint
from agents_app.engine.config import Problems, Workspace, load_workspace_config
from agents_app.engine.knowledge.embeddings import health
from agents_app.engine.knowledge.embeddings.index import VectorIndex
from agents_app.engine.knowledge.embeddings.setting import build_embeddings
from tests.support.loopback import Loopback, Reply

KEY = "sk-fictional"


def error(status, code="server_error", message="It failed."):
    return Reply(status, {"error": {"message": message, "type": "error", "code": code}})


class EmbeddingsService(Loopback):
    """A text's vector counts its words, so texts that share words are close."""

    def __init__(self):
        super().__init__(self._respond)
        #: A name of its own, so that what is known of another test's service never applies.
        self.model = f"embed-{uuid.uuid4().hex}"
        self.dimensions = 256
        #: While this is set, it answers every request.
        self.outage = None
        #: Changes the items of each answer.
        self.tamper = lambda items: items
        #: Every text that has been given a vector.
        self.embedded = []

    def setting(self, **more):
        address = {"base_url": f"{self.url}/v1", "api_key": "${ENV:EMBEDDINGS_KEY}"}
        return {"provider": "openai", "name": self.model, **address, **more}

    def settings_file(self, **more):
        return {"zolva.yaml": settings_text(self.setting(**more))}

    def vector(self, text):
        counts = [0.01] * self.dimensions
        for word in re.findall(r"\w+", text.lower()):
            counts[zlib.crc32(word.encode()) % self.dimensions] += 1
        return counts

    def _respond(self, request):
        if self.outage:
            return self.outage
        assert (request.method, request.path) == ("POST", "/v1/embeddings")
        if request.headers.get("authorization") != f"Bearer {KEY}":
            return error(401, "invalid_api_key")
        assert set(request.json) <= {"model", "input", "dimensions", "encoding_format", "user"}
        if request.json["model"] != self.model:
            return error(404, "model_not_found")
        texts = request.json["input"]
        assert 0 < len(texts) <= 2048 and all(isinstance(text, str) and text.strip() for text in texts)
        self.embedded += texts
        items = [
            {"object": "embedding", "index": index, "embedding": self.vector(text)}
            for index, text in enumerate(texts)
        ]
        return {"object": "list", "data": self.tamper(items), "model": self.model}


def settings_text(setting):
    return f"knowledge:\n  embeddings: {json.dumps(setting)}\n"


def embeddings_of(setting, root=None):
    problems = Problems()
    workspace = Workspace({"zolva.yaml": settings_text(setting)}, root)
    config = load_workspace_config(workspace, Problems())
    embeddings = build_embeddings(config, problems)
    problems.raise_if_any()
    return embeddings


def index_of(texts, setting, root=None):
    return VectorIndex(texts, embeddings_of(setting, root))


@pytest.fixture
def cache(monkeypatch, tmp_path):
    """An empty folder of cached vectors. A failed provider is tried again with little delay."""

    async def no_wait(seconds):
        pass

    monkeypatch.setenv("ZOLVA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(endpoint, "_sleep", no_wait)
    monkeypatch.setattr(health, "MIN_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(health, "MAX_RETRY_SECONDS", 0.05)
    return tmp_path / "cache" / "embeddings"


@pytest.fixture
def service(cache, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_KEY", KEY)
    with EmbeddingsService() as running:
        yield running
        if running.outage:
            gc.collect()  # Until its index is freed, a thread goes on trying this port.
