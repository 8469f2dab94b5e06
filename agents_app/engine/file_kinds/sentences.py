"""Helpers for putting a change to a config file into plain sentences."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

Model = TypeVar("Model", bound=BaseModel)


def listed(items: Iterable[str], last: str = "or") -> str:
    """As in "a, b or c"."""
    *first, final = items
    return f"{', '.join(first)} {last} {final}" if first else final


def quoted_list(items: Iterable[str], last: str = "or") -> str:
    return listed((f"“{item}”" for item in items), last)


def missing_from(others: Collection[Any], items: Iterable[Any]) -> list[Any]:
    """The items that `others` lacks, in their own order."""
    return [item for item in items if item not in others]


def with_defaults(model: type[Model], /, **values: Any) -> Model:
    """What a new file is compared with, so that `field_changes` lists only what that file sets.

    A required field that is not in `values` is None. The result is not validated.
    """
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    given: dict[str, Any] = {**dict.fromkeys(required), **values}
    return model.model_construct(**given)


def field_changes(
    before: BaseModel | None,
    after: BaseModel | None,
    *,
    skip: Collection[str] = (),
    labels: Mapping[str, str] | None = None,
) -> Iterator[str]:
    """A sentence for each field that differs, at any depth. None stands for a model that has no values.

    A field is called by its entry in `labels`, else by its `title`, else by its name. Both `labels` and
    `skip` name fields by their dotted paths, as in "handover.deadlines".
    """
    yield from _changes(before, after, "", "", skip, labels or {})


def _changes(
    before: Any, after: Any, path: str, label: str, skip: Collection[str], labels: Mapping[str, str]
) -> Iterator[str]:
    if path in skip or before == after:
        return
    label = labels.get(path, label)
    given = [value for value in (before, after) if value is not None]
    if all(isinstance(value, BaseModel | dict) for value in given):
        old, new = _members(before), _members(after)
        for key, title in {**_titles(before), **_titles(after)}.items():
            inner_path = f"{path}.{key}" if path else key
            inner_label = f"{label}, {title}" if label else title
            yield from _changes(old.get(key), new.get(key), inner_path, inner_label, skip, labels)
    elif any(given) and all(isinstance(value, list | tuple) for value in given):
        yield from _list_changes(before or [], after or [], _capitalised(label))
    elif before is None:
        yield f"{_capitalised(label)}: set to {shown(after)}."
    elif after is None:
        yield f"{_capitalised(label)}: no longer set. It was {shown(before)}."
    else:
        yield f"{_capitalised(label)}: now {shown(after)}. It was {shown(before)}."


def _list_changes(before: Collection[Any], after: Collection[Any], label: str) -> Iterator[str]:
    added, removed = missing_from(before, after), missing_from(after, before)
    if added:
        yield f"{label}: adds {listed(map(shown, added), 'and')}."
    if removed:
        yield f"{label}: removes {listed(map(shown, removed), 'and')}."
    if before and not added and not removed:
        yield f"{label}: now {listed(map(shown, after), 'and')}, in that order."


def _members(value: BaseModel | dict[str, Any] | None) -> dict[str, Any]:
    return {str(key): member for key, member in dict(value or {}).items()}


def _titles(value: BaseModel | dict[str, Any] | None) -> dict[str, str]:
    if not isinstance(value, BaseModel):
        return {key: f"“{key}”" for key in _members(value)}
    fields = type(value).model_fields
    return {name: field.title or name.replace("_", " ") for name, field in fields.items()}


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def shown(value: Any) -> str:
    """A config value as it reads in a sentence."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.15g}"
    if isinstance(value, BaseModel):
        value = {name: member for name, member in value if name in value.model_fields_set}
    if isinstance(value, dict):
        return "({})".format(", ".join(f"{key}: {shown(member)}" for key, member in value.items()))
    if isinstance(value, list | tuple):
        return listed(map(shown, value), "and") if value else "nothing"
    return "nothing" if value is None else f"“{value}”"
