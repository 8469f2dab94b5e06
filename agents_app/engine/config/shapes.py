"""What a schema expects at each key path, found by walking its annotations."""

from collections.abc import Iterable, Mapping
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import AliasChoices, BaseModel, RootModel
from pydantic.fields import FieldInfo

from agents_app.engine.config.fields import NOT_SECRET, EnvSection
from agents_app.engine.config.nodes import KeyPath


class Shape:
    """The types allowed at one place in a file. `verbatim` and `takes_env` apply below it too."""

    def __init__(self, annotations: Iterable[Any], verbatim: bool = False, takes_env: bool = False) -> None:
        #: The field is marked `NOT_SECRET`, so the checks on secrets skip it.
        self.verbatim = verbatim
        #: `${ENV:VAR}` is allowed here.
        self.takes_env = takes_env
        #: The keys that a model declares here, and their annotations.
        self.keys: dict[str, list[Any]] = {}
        self._members: list[Any] = []
        self._children: dict[str | None, Shape] = {}
        for annotation in annotations:
            self._add_annotation(annotation)

    def _add_annotation(self, annotation: Any) -> None:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            self.verbatim |= any(mark is NOT_SECRET for mark in arguments[1:])
            self._add_annotation(arguments[0])
        elif origin in (Union, UnionType):
            for argument in arguments:
                self._add_annotation(argument)
        elif isinstance(origin, type):
            self._members += arguments[1:] if issubclass(origin, Mapping) else arguments
        elif isinstance(annotation, type) and issubclass(annotation, RootModel):
            self._add_annotation(annotation.model_fields["root"].rebuild_annotation())
        elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
            self.takes_env |= issubclass(annotation, EnvSection)
            for name, info in annotation.model_fields.items():
                for key in _accepted_keys(name, info):
                    self.keys.setdefault(key, []).append(info.rebuild_annotation())

    def child(self, part: str | int) -> "Shape":
        key = part if isinstance(part, str) and part in self.keys else None
        if key not in self._children:
            annotations = self._members if key is None else self.keys[key]
            self._children[key] = Shape(annotations, self.verbatim, self.takes_env)
        return self._children[key]

    def at(self, path: KeyPath) -> "Shape":
        shape = self
        for part in path:
            shape = shape.child(part)
        return shape


def _accepted_keys(name: str, info: FieldInfo) -> list[str]:
    alias = info.validation_alias
    if isinstance(alias, AliasChoices):
        return [choice for choice in alias.choices if isinstance(choice, str)]
    return [alias if isinstance(alias, str) else name]
