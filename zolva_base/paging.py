"""Pagination. A query is paged by keys, so that a late page costs the same as the first."""

import base64
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.core.exceptions import BadRequest, ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest

Row = TypeVar("Row")

CURSOR = "cursor"


@dataclass(frozen=True)
class Page(Generic[Row]):
    items: list[Row]
    next_url: str | None
    previous_url: str | None

    def __iter__(self) -> Iterator[Row]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)


@dataclass(frozen=True)
class ListPage(Page[Row]):
    #: The places of its first and last rows, from 1, and the length of the whole list.
    first: int
    last: int
    total: int


def paginate_list(
    request: HttpRequest, rows: Sequence[Row], size: int = 50, parameter: str = "page"
) -> ListPage[Row]:
    """A page of a list that is in memory. `parameter` has its number. One past the end gives the last."""
    count = max(math.ceil(len(rows) / size), 1)
    given = request.GET.get(parameter, "")[:9]
    number = min(max(int(given), 1), count) if given.isdecimal() else 1
    start = (number - 1) * size
    items = list(rows[start : start + size])
    return ListPage(
        items,
        _link(request, str(number + 1), parameter) if number < count else None,
        _link(request, str(number - 1), parameter) if number > 1 else None,
        first=start + 1,
        last=start + len(items),
        total=len(rows),
    )


def paginate(
    request: HttpRequest, queryset: QuerySet[Any, Row], ordering: Sequence[str] = ("-pk",), size: int = 50
) -> Page[Row]:
    """The page that the request's cursor names. `ordering` names non-null fields or annotations."""
    order = list(ordering)
    ordered_fields = {name.lstrip("-") for name in order}
    if ordered_fields.isdisjoint({"pk", queryset.model._meta.pk.name}):
        # The primary key breaks ties.
        order.append("-pk" if order[-1].startswith("-") else "pk")
    cursor = request.GET.get(CURSOR)
    backwards = False
    if cursor:
        try:
            backwards, *values = json.loads(base64.urlsafe_b64decode(cursor))
            if backwards:
                order = [name[1:] if name.startswith("-") else f"-{name}" for name in order]
            queryset = queryset.filter(_after_cursor(order, values))
        except (ValueError, TypeError, OverflowError, RecursionError, ValidationError) as error:
            raise BadRequest("The cursor is not one that this list gave out.") from error

    rows = list(queryset.order_by(*order)[: size + 1])
    more = len(rows) > size
    rows = rows[:size]
    if not rows:
        return Page([], None, _link(request, None) if cursor else None)
    if backwards:
        rows.reverse()
        has_next, has_previous = True, more
    else:
        has_next, has_previous = more, bool(cursor)
    return Page(
        rows,
        _link(request, _cursor(rows[-1], order, backwards=False)) if has_next else None,
        _link(request, _cursor(rows[0], order, backwards=True)) if has_previous else None,
    )


def _after_cursor(order: list[str], values: list[Any]) -> Q:
    """Selects the rows that come after the row with these values, in this order."""
    # Encoding also raises `ValueError`, for a lone surrogate.
    if not all(isinstance(value, str) and b"\0" not in value.encode() for value in values):
        raise ValueError("a cursor may hold only text that a database can store")
    after, ties = Q(), Q()
    for name, value in zip(order, values, strict=True):
        field = name.lstrip("-")
        comparison = "lt" if name.startswith("-") else "gt"
        after |= ties & Q((f"{field}__{comparison}", value))
        ties &= Q((field, value))
    # `after` already implies this condition, but it lets the database start its index scan at the cursor.
    first_field = order[0].lstrip("-")
    comparison = "lte" if order[0].startswith("-") else "gte"
    return Q((f"{first_field}__{comparison}", values[0])) & after


def _cursor(row: object, order: list[str], *, backwards: bool) -> str:
    values = [str(getattr(row, name.lstrip("-"))) for name in order]
    return base64.urlsafe_b64encode(json.dumps([backwards, *values]).encode()).decode()


def _link(request: HttpRequest, cursor: str | None, parameter: str = CURSOR) -> str:
    query = request.GET.copy()
    query.setlist(parameter, [cursor] if cursor else [])
    return f"?{query.urlencode()}"
