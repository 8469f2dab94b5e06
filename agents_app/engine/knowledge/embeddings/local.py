"""Embeddings from an ONNX model that runs in this process. It needs the extra `local`."""

import asyncio
import atexit
import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np

from agents_app.engine import threads
from agents_app.engine.config.knowledge_schema import EmbeddingsConfig
from agents_app.engine.knowledge.embeddings import model_files
from agents_app.engine.knowledge.embeddings.embedder import EmbeddingsUnavailable, Vectors, unit_vectors

T = TypeVar("T")

#: The most cores that one text uses, and the most texts that are embedded at once.
_THREADS = min(4, os.cpu_count() or 1)
_EXIT_SECONDS = 10
_POOLINGS: dict[str, Callable[[Vectors], Vectors]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}


class _NativeCalls:
    """Makes Python's exit wait for calls into ONNX Runtime. One on a daemon thread would abort it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running = 0
        self._is_closed = False
        atexit.register(self._close)

    @contextmanager
    def one(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_closed)
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.wait_for(lambda: not self._running, timeout=_EXIT_SECONDS)


_native_calls = _NativeCalls()


class _Model:
    """Any thread may use it."""

    @_native_calls.one()
    def __init__(self, folder: Path) -> None:
        # ONNX Runtime reports to its makers unless this is set before it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()  # For an application that has imported it already.
        if (graph := model_files.graph_in(folder)) is None:
            raise EmbeddingsUnavailable("The model's files are no longer in its folder.")
        self.pooling = model_files.pooling(folder)
        max_tokens = model_files.max_tokens(folder)
        tokenizer = Tokenizer.from_file(folder / model_files.TOKENIZER)
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_tokens)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = _THREADS
        options.log_severity_level = 4  # Its errors are raised, and need not be printed too.
        # By default its idle threads spin, which takes the cores from the server's other work.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        files = [graph, graph.with_name(f"{graph.name}_data"), folder / model_files.TOKENIZER]
        self.identity = " ".join([*(_digest(file) for file in files if file.is_file()), str(max_tokens)])

    @_native_calls.one()
    def embed(self, text: str, pooling: str | None) -> Vectors:
        """One text at a time: on a CPU, a batch saves less than its padding costs."""
        tokens = self._tokenizer.encode(text.encode(errors="replace").decode())
        known = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
            "position_ids": range(len(tokens)),
        }
        feed = {name: np.array([known[name]], dtype=np.int64) for name in self._inputs}
        output: Vectors = self._session.run([self._output], feed)[0][0]
        if output.ndim == 1:  # The model has done its own pooling.
            return output
        if (pool := _POOLINGS.get(pooling or self.pooling)) is None:
            raise EmbeddingsUnavailable('The model asks for a pooling that Zolva lacks. Set "pooling".')
        return pool(output)


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


_models: dict[str | Path, _Model] = {}
_loading = threading.Lock()


def _load(source: str | Path) -> _Model:
    if source not in _models:
        with _loading:
            if source not in _models:
                _models[source] = _Model(source if isinstance(source, Path) else model_files.download(source))
    return _models[source]


class LocalEmbedder:
    def __init__(self, config: EmbeddingsConfig, source: str | Path) -> None:
        """`source` is a name on the hub, or a folder. It is loaded at its first use in this process."""
        self._config, self._source = config, source

    async def identity(self) -> str:
        config = self._config
        return await self._run(
            "passages",
            lambda model: f"{model.identity} {config.pooling or model.pooling} {config.passage_prefix}",
        )

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return await self._embed("passages", [self._config.passage_prefix + text for text in texts])

    async def embed_query(self, text: str) -> Vectors:
        return await self._embed("queries", [self._config.query_prefix + text])

    async def _embed(self, pool: str, texts: list[str]) -> Vectors:
        rows = await self._run(
            pool, lambda model: [model.embed(text, self._config.pooling) for text in texts]
        )
        return unit_vectors(rows, len(texts))

    async def _run(self, pool: str, work: Callable[[_Model], T]) -> T:
        """Queries have their own threads, so that they never wait behind passages."""
        job = threads.pool("embeddings", pool, _THREADS).submit(lambda: work(_load(self._source)))
        try:
            return await asyncio.wrap_future(job)
        except EmbeddingsUnavailable:
            raise
        except Exception as error:  # The libraries' messages may quote the text.
            raise EmbeddingsUnavailable(
                f"The model {self._config.name} cannot be run ({type(error).__name__})."
            ) from None
