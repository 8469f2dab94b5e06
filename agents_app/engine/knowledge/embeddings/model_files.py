"""Finds a local model's files, in a folder or on the model hub. None of them is code."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from agents_app.engine.knowledge.embeddings.embedder import EmbeddingsUnavailable

TOKENIZER = "tokenizer.json"
#: The first of these that exists is the model.
GRAPHS = ("onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
#: Each file that may say how many tokens the model reads, with the key under which it does.
_LENGTHS = {
    "sentence_bert_config.json": "max_seq_length",
    "tokenizer_config.json": "model_max_length",
    "config.json": "max_position_embeddings",
}
#: The limit if no file gives a lower one. No passage is longer.
MAX_TOKENS = 512


def graph_in(folder: Path) -> Path | None:
    """The model's ONNX file. None if the folder lacks that or the tokenizer."""
    if not (folder / TOKENIZER).is_file():
        return None
    return next((folder / name for name in GRAPHS if (folder / name).is_file()), None)


def max_tokens(folder: Path) -> int:
    stated = (_settings(folder / name).get(key) for name, key in _LENGTHS.items())
    return min([MAX_TOKENS, *(length for length in stated if isinstance(length, int) and length > 0)])


def pooling(folder: Path) -> str:
    """How the vectors of a text's tokens become one, such as `mean` or `cls`."""
    settings = _settings(folder / _POOLING)
    # Older files have a flag for each way, such as pooling_mode_cls_token.
    flags = [key.split("_")[2] for key, on in settings.items() if key.startswith("pooling_mode_") and on]
    return str(settings.get("pooling_mode") or "+".join(flags) or "mean")


def _settings(file: Path) -> dict[str, Any]:
    if not file.is_file():
        return {}
    with suppress(ValueError):
        if isinstance(settings := json.loads(file.read_bytes()), dict):
            return settings
    raise EmbeddingsUnavailable(f"The model's {file.name} is not a JSON object.")


def cached(name: str) -> Path | None:
    """The folder of a model that has been downloaded. This uses no network."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # The client reads it when it is first imported.
    from huggingface_hub import try_to_load_from_cache

    tokenizer = try_to_load_from_cache(name, TOKENIZER)
    if isinstance(tokenizer, str) and graph_in(Path(tokenizer).parent):
        return Path(tokenizer).parent
    return None


def download(name: str) -> Path:
    """The folder of a model on the hub. It is downloaded only if it is not in the hub client's cache."""
    if folder := cached(name):
        return folder
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    def fetch(file: str) -> bool:
        try:
            # No revision is given. A bank that wants to pin a model's files gives a folder.
            hf_hub_download(name, file)  # nosec B615
        except Exception as error:
            if isinstance(error, EntryNotFoundError) and not isinstance(error, LocalEntryNotFoundError):
                return False
            # A mirror's 404 lacks the hub's header, so the client reports it as a failure to connect.
            if getattr(getattr(error.__cause__, "response", None), "status_code", None) == 404:
                return False
            raise EmbeddingsUnavailable(
                f"{name} could not be downloaded ({type(error).__name__}). Check its name, or give a folder."
            ) from None
        return True

    if graph := next(filter(fetch, GRAPHS), None):
        # The tokenizer comes last, so that `cached` never accepts a download that was interrupted.
        for file in (f"{graph}_data", _POOLING, *_LENGTHS, TOKENIZER):
            fetch(file)
    if folder := cached(name):
        return folder
    raise EmbeddingsUnavailable(
        f"{name} is not an ONNX model on the hub: it needs {GRAPHS[0]} and {TOKENIZER}."
    )
