"""CSV downloads, escaped so that a spreadsheet never runs a cell as a formula."""

import csv
from collections.abc import Iterable
from numbers import Number

from django.http import HttpResponse
from django.utils.http import content_disposition_header

_FORMULA_PREFIXES = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def safe_cell(value: object) -> object:
    """Numbers stay numbers. Text that a spreadsheet would run gets a leading apostrophe."""
    if value is None or isinstance(value, Number):
        return value
    text = str(value)
    could_run = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_PREFIXES)
    return f"'{text}" if could_run else text


def csv_response(filename: str, header: Iterable[object], rows: Iterable[Iterable[object]]) -> HttpResponse:
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, filename) or "attachment"
    response.write("\ufeff")  # Without this byte order mark, Excel misreads non-ASCII text.
    writer = csv.writer(response, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(safe_cell, header))
    writer.writerows(map(safe_cell, row) for row in rows)
    return response
