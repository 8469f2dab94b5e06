"""Finds the settings that decide which systems a release can reach. Only an admin may change them."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from agents_app.engine.config import Document, KeyPath
from agents_app.engine.config.document import leaves
from agents_app.engine.config.secret_rules import is_secret_key

_ACCESS_KEY = re.compile(r"(?:^|_)(?:url|uri|endpoint|host|headers|plugins|extra_body|ledger|backends)$")
_MODELS = (("model",), ("judge",))
#: All of it is an admin's, since a local model's name chooses what the server downloads or reads.
_EMBEDDINGS = ("knowledge", "embeddings")
#: Beside an address or a secret, these keys decide what is done with it.
_DRIVER_KEYS = ("provider", "adapter", "type")


@dataclass(frozen=True)
class Connection:
    """Settings that only make sense together, such as a model's provider, address and key."""

    file: str
    #: The key path without list positions, so that moving an item changes nothing.
    place: KeyPath
    #: Each setting's key path below `place`, with its value as JSON.
    settings: frozenset[tuple[KeyPath, str]]
    line: int | None = field(default=None, compare=False)

    @property
    def location(self) -> tuple[str, KeyPath]:
        return self.file, self.place

    @property
    def is_model(self) -> bool:
        return self.place in _MODELS

    @property
    def is_provider_only(self) -> bool:
        return [path for path, _value in self.settings] == [("provider",)]


def find_connections(
    document: Document,
    *,
    is_free_text: Callable[[KeyPath], bool] = lambda path: False,
    any_url: bool = True,
) -> Iterator[Connection]:
    """Every address, header, plugin, secret and `${ENV:...}` reference in a file.

    It reads parsed values, so a YAML escape or alias hides nothing. `is_free_text` exempts the keys that
    hold people's words. With `any_url`, a URL counts under any key, and not only under one such as `url`.
    """
    groups: dict[KeyPath, dict[KeyPath, Any]] = defaultdict(dict)
    for path, value in leaves(document.data):
        if value is not None and not is_free_text(path) and _grants_access(path, value, any_url):
            group = _group_of(path)
            groups[group][path[len(group) :]] = value
    # A provider's name alone chooses an address and a key: that provider's defaults.
    models = {group for group in _MODELS if document.get((*group, "provider"))}
    for group in groups.keys() | models:
        settings = groups[group]
        first_key = next(iter(settings), ("provider",))
        for key in _DRIVER_KEYS:
            if driver := document.get((*group, key)):
                settings[(key,)] = driver
        yield Connection(
            file=document.file,
            place=tuple(part for part in group if isinstance(part, str)),
            settings=frozenset((path, json.dumps(value, default=str)) for path, value in settings.items()),
            line=document.line((*group, *first_key)),
        )


def _grants_access(path: KeyPath, value: Any, any_url: bool) -> bool:
    keys = [part for part in path if isinstance(part, str)]
    if path[:2] == _EMBEDDINGS or any(_ACCESS_KEY.search(key) or is_secret_key(key) for key in keys):
        return True
    return isinstance(value, str) and ("${ENV:" in value or (any_url and "://" in value))


def _group_of(path: KeyPath) -> KeyPath:
    """The model, channel, list item or mapping that a setting is a part of."""
    if path[:1] in _MODELS:
        return path[:1]
    if path[0] == "channels" or path[:2] == _EMBEDDINGS:
        return path[:2]
    for depth, part in enumerate(path):
        if isinstance(part, int):
            return path[: depth + 1]
    return path[:-1]
