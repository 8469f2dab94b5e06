"""A real ONNX model of a few hundred bytes, in which each known word has an axis of its own."""

import json

import numpy as np

from tests.support.bank import write_files

WORDS = ["unknown", "card", "loan", "fee", "query", "passage"]
_FLOAT, _INT64 = 1, 7


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields):
    """Protocol Buffers, from pairs of a field's number and its value. The numbers are onnx.proto's."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        else:
            content = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(content)), content]
    return b"".join(parts)


def _tensor(name, element):
    return _message((1, name), (2, _message((1, _message((1, element))))))


def _graph():
    size = len(WORDS)
    table = _message(
        (1, size), (1, size), (2, _FLOAT), (8, "table"), (9, np.eye(size, dtype="<f4").tobytes())
    )
    look_up = _message((1, "table"), (1, "input_ids"), (2, "tokens"), (4, "Gather"))
    ends = (11, _tensor("input_ids", _INT64)), (12, _tensor("tokens", _FLOAT))
    graph = _message((1, look_up), (2, "tiny"), (5, table), *ends)
    return _message((1, 8), (7, graph), (8, _message((2, 13))))


def write_model(folder, files=()):
    """`files` are further JSON files of the model, by name."""
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    pieces = {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordPiece", "vocab": vocabulary, "unk_token": "unknown", **pieces},
    }
    every_file = {"tokenizer.json": tokenizer, **dict(files)}
    write_files(folder, {name: json.dumps(content) for name, content in every_file.items()})
    (folder / "model.onnx").write_bytes(_graph())
    return folder
