"""From the `knowledge.embeddings` setting of zolva.yaml to `Embeddings`."""

import functools
import hashlib
import os
import re
from pathlib import Path

from agents_app.engine.bridge import BridgeError
from agents_app.engine.config import ConfigError, Problems, WorkspaceConfig, quoted, resolve_env
from agents_app.engine.config.knowledge_schema import EmbeddingsConfig
from agents_app.engine.config.layout import SETTINGS_FILE
from agents_app.engine.knowledge.embeddings import model_files
from agents_app.engine.knowledge.embeddings.cache import cache_folder
from agents_app.engine.knowledge.embeddings.embedder import Embedder
from agents_app.engine.knowledge.embeddings.health import Health
from agents_app.engine.knowledge.embeddings.index import Embeddings
from agents_app.engine.knowledge.embeddings.local import LocalEmbedder
from agents_app.engine.knowledge.embeddings.openai import OpenAIEmbedder
from agents_app.engine.knowledge.scope import FOR_MODELS, FOR_STAFF

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def build_embeddings(config: WorkspaceConfig, problems: Problems) -> Embeddings | None:
    """None if there is no such setting, or if it has errors, which are then in `problems`."""
    if (written := config.settings.knowledge.embeddings) is None:
        return None
    document = config.settings_document
    try:
        setting = resolve_env(written, within=document)
    except ConfigError as error:
        problems.extend(error.problems)
        return None
    try:
        embedder = _embedder(setting, config.workspace.root)
    except BridgeError as error:
        line = document.line(("knowledge", "embeddings")) if document else None
        problems.add(document.file if document else SETTINGS_FILE, line, str(error))
        return None
    return Embeddings(
        embedder,
        _health(hashlib.sha256(f"{config.workspace.root} {setting.model_dump_json()}".encode()).digest()),
        audiences=FOR_STAFF if setting.provider == "local" else FOR_MODELS,
        batch_size=setting.batch_size,
        cache_folder=cache_folder(),
    )


def _embedder(setting: EmbeddingsConfig, root: Path | None) -> Embedder:
    if setting.provider == "openai":
        return OpenAIEmbedder(setting)
    folder = Path(root or "", os.path.expanduser(setting.name))
    if os.path.isdir(folder):
        if model_files.graph_in(folder) is None:
            needed = f"{model_files.TOKENIZER}, and {' or '.join(model_files.GRAPHS)}"
            raise BridgeError(f"The folder {quoted(setting.name)} is not a model. It needs {needed}.")
        return LocalEmbedder(setting, folder.resolve())
    if not _HUB_NAME.fullmatch(setting.name):
        raise BridgeError(
            f"{quoted(setting.name)} is neither a folder nor a model's name, such as Xenova/all-MiniLM-L6-v2."
        )
    return LocalEmbedder(setting, setting.name)


@functools.lru_cache(maxsize=32)
def _health(_setting_hash: bytes) -> Health:
    """A new release with the same setting knows of an outage at once, and does not alert for it again."""
    return Health()
