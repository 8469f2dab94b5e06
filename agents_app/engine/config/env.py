"""Filling in `${ENV:VAR}` at start-up. Until then a reference is ordinary text."""

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pydantic import BaseModel, TypeAdapter, ValidationError

from agents_app.engine.config.fields import REFERENCE, EnvSection, Origin
from agents_app.engine.config.problems import Problems

if TYPE_CHECKING:
    from agents_app.engine.config.document import Document

T = TypeVar("T")


def resolve_env(value: T, environ: Mapping[str, str] | None = None, within: "Document | None" = None) -> T:
    """A copy of `value` with its references filled in. Raises `ConfigError` naming each unset variable.

    In a model only the `EnvSection`s change, so instructions and wording never do. Plain data is resolved
    throughout; `within` is the document it came from, and gives an error its file and line.
    """
    resolver = _Resolver(os.environ if environ is None else environ)
    resolved = resolver.resolve(value, within.origin(()) if within else Origin())
    resolver.problems.raise_if_any()
    return cast(T, resolved)


def resolve_name(name: str) -> str:
    """A model's name with its references filled in. An unset one is reported when the adapter is built."""
    return REFERENCE.sub(lambda match: os.environ.get(match[1]) or match[0], name)


class _Resolver:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.problems = Problems()

    def resolve(self, value: Any, origin: Origin | None) -> Any:
        """`origin` is None wherever references are left alone."""
        if isinstance(value, BaseModel):
            return self._model(value)
        if isinstance(value, dict):
            return {key: self.resolve(member, origin) for key, member in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self.resolve(member, origin) for member in value)
        if isinstance(value, str) and origin is not None:
            return REFERENCE.sub(lambda match: self._variable(match, origin), value)
        return value

    def _variable(self, match: re.Match[str], origin: Origin) -> str:
        name = match[1]
        if value := self.environ.get(name):
            return value
        state = "is empty" if name in self.environ else "is not set"
        self.problems.add(origin.file, origin.lines.get(name), f"The environment variable {name} {state}.")
        return match[0]

    def _model(self, model: BaseModel) -> BaseModel:
        origin = model._origin if isinstance(model, EnvSection) else None
        changes = {}
        for name, written in model:
            if (resolved := self.resolve(written, origin)) != written:
                changes[name] = resolved
                if origin is not None and isinstance(written, str):
                    self._validate_resolved(model, name, resolved, origin)
        return model.model_copy(update=changes) if changes else model

    def _validate_resolved(self, model: BaseModel, name: str, resolved: str, origin: Origin) -> None:
        if (info := type(model).model_fields.get(name)) is None:
            return
        try:
            TypeAdapter(info.rebuild_annotation()).validate_python(resolved)
        except ValidationError as error:
            variable = REFERENCE.findall(getattr(model, name))[0]
            reason = error.errors()[0]["msg"].removeprefix("Value error, ")
            message = f'With the value of {variable}, "{name}" {reason}'
            self.problems.add(origin.file, origin.lines.get(variable), message)
