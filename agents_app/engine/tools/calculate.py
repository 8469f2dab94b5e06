"""The built-in tool `calculate`: exact arithmetic on decimal numbers and on dates."""

import ast
import calendar
import operator
import re
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from decimal import Context, Decimal, DecimalException, localcontext
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from agents_app.engine.tools.errors import ToolContractError
from agents_app.engine.tools.function import FunctionTool

NAME = "calculate"
MAX_LENGTH = 500
#: A result is rounded to this many places only if it has more, as a third does.
_PLACES = Decimal("1e-10")
_LARGEST = Decimal(10) ** 18

_DAY = r"([0-9]{4}-[0-9]{2}-[0-9]{2})"
_DATE_AND_PERIOD = re.compile(rf"{_DAY} *([+-]) *([0-9]{{1,5}}) *(day|week|month|year)s?", re.IGNORECASE)
_TWO_DATES = re.compile(rf"{_DAY} *- *{_DAY}")
_ARITHMETIC = re.compile(r"[0-9.+*/() -]+")
_PERCENTAGE = re.compile(r"([0-9.]+) *%")
_ADDED_PERCENTAGE = re.compile(r"^[0-9. ]+[+-] *[0-9.]+ *%$")
_SIGNS = str.maketrans("×÷−", "*/-")
_OPERATIONS: dict[type[ast.operator], Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_HOW_TO_WRITE = (
    "Write numbers with no currency or thousands separator, joined by + - * / and brackets, as in "
    "(487.99 + 299.95) / 2. For dates, write 2026-07-20 + 30 days, or 2026-07-20 - 2026-07-01."
)


def _real_date(text: str) -> str:
    return date.fromisoformat(text).isoformat()


_Number = Annotated[str, Field(pattern=r"^-?([0-9]+\.?[0-9]*|\.[0-9]+)$", max_length=MAX_LENGTH)]
_Value = _Number | Annotated[str, Field(pattern=f"^{_DAY}$"), AfterValidator(_real_date)]


class Calculation(BaseModel):
    """The tool's result. It lists what went in, so that `require_grounded` can look for a source of each."""

    model_config = ConfigDict(extra="forbid")

    result: _Value
    #: The dates, and the numbers that were added, subtracted or came first.
    operands: list[_Value]
    #: The numbers that something was multiplied or divided by.
    factors: list[_Number]


def calculation_in(tool: str | None, result: Any) -> Calculation | None:
    """The calculation, if this is the built-in tool's result. A bank's own tool may have the same name."""
    if tool != NAME:
        return None
    try:
        return Calculation.model_validate(result)
    except ValidationError:
        return None


def evaluate(expression: str) -> Calculation:
    """Raises `ToolContractError`, whose message tells the model what is wrong."""
    text = " ".join(expression.translate(_SIGNS).split())
    try:
        if found := _DATE_AND_PERIOD.fullmatch(text):
            return _date_after(date.fromisoformat(found[1]), int(found[2] + found[3]), found[4].lower())
        if found := _TWO_DATES.fullmatch(text):
            days = (date.fromisoformat(found[1]) - date.fromisoformat(found[2])).days
            return Calculation(result=str(days), operands=[found[1], found[2]], factors=[])
    except (ValueError, OverflowError):
        raise ToolContractError("There is no such date.") from None
    if _ADDED_PERCENTAGE.search(text):
        raise ToolContractError("Say what the percentage is of, as in 4200 + 4200 * 10%.")
    arithmetic = _PERCENTAGE.sub(r"(\1 / 100)", text)
    if not _ARITHMETIC.fullmatch(arithmetic) or re.search(_DAY, text):
        raise ToolContractError(_HOW_TO_WRITE)
    return _Arithmetic(arithmetic).calculation()


def _date_after(start: date, count: int, unit: str) -> Calculation:
    if unit in ("day", "week"):
        result = start + timedelta(days=count * (7 if unit == "week" else 1))
    else:
        year, month = divmod(start.year * 12 + start.month - 1 + count * (12 if unit == "year" else 1), 12)
        last_day = calendar.monthrange(year, month + 1)[1]
        result = date(year, month + 1, min(start.day, last_day))
    # "The next day" and "a month later" name no number, so that 1 needs no source.
    counts = [] if abs(count) == 1 else [str(abs(count))]
    return Calculation(result=result.isoformat(), operands=[start.isoformat(), *counts], factors=[])


class _Arithmetic:
    """Python's parser reads the expression. Only numbers and the four operations are then evaluated."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._operands: list[str] = []
        self._factors: list[str] = []

    def calculation(self) -> Calculation:
        try:
            with localcontext(Context(prec=50)):
                value = self._value(ast.parse(self._text, mode="eval").body, is_factor=False)
                if abs(value) >= _LARGEST:
                    raise ToolContractError("The result is too large.")
                exponent = value.as_tuple().exponent
                if isinstance(exponent, int) and exponent < -10:
                    value = value.quantize(_PLACES)
        except (SyntaxError, RecursionError, MemoryError):
            raise ToolContractError(_HOW_TO_WRITE) from None
        except DecimalException:
            raise ToolContractError("That divides by zero.") from None
        return Calculation(result=f"{value + 0:f}", operands=self._operands, factors=self._factors)

    def _value(self, node: ast.expr, *, is_factor: bool) -> Decimal:
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            written = self._text[node.col_offset : node.end_col_offset]
            (self._factors if is_factor else self._operands).append(written)
            return Decimal(written)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
            value = self._value(node.operand, is_factor=is_factor)
            return -value if isinstance(node.op, ast.USub) else value
        if not isinstance(node, ast.BinOp) or type(node.op) not in _OPERATIONS:
            raise ToolContractError(_HOW_TO_WRITE)
        left_is_factor = right_is_factor = is_factor
        if isinstance(node.op, ast.Mult | ast.Div):
            right_is_factor = True
        if isinstance(node.op, ast.Mult) and _is_small(node.left) and not _is_small(node.right):
            left_is_factor, right_is_factor = True, is_factor  # As in 3 * 1400.
        left = self._value(node.left, is_factor=left_is_factor)
        return _OPERATIONS[type(node.op)](left, self._value(node.right, is_factor=right_is_factor))


def _is_small(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int) and node.value <= 12


async def calculate(expression: Annotated[str, Field(max_length=MAX_LENGTH)]) -> Calculation:
    """Works out sums and dates exactly.

    Use it for every amount or date that you would otherwise work out yourself.
    Numbers: `487.99 + 299.95`, `(4200 - 150) / 3`, `4200 * 2.5%`, with no currency or thousands separator.
    Dates: `2026-07-20 + 30 days` (or weeks, months, years). Days between: `2026-07-20 - 2026-07-01`.
    Use only figures that you were given.
    """
    return evaluate(expression)


class CalculateTool(FunctionTool):
    is_built_in = True

    def __init__(self) -> None:
        super().__init__(calculate, NAME, None, read_only=True)
        self.source = "Zolva"

    def validate(self, args: Mapping[str, Any]) -> dict[str, Any]:
        validated = super().validate(args)
        evaluate(validated["expression"])  # An expression that has no value goes back to the model.
        return validated
