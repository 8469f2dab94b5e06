"""Runs one call of any tool, within the limits on threads, time and the size of the result."""

import asyncio
import json
import math
import traceback
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from agents_app.engine import threads
from agents_app.engine.cancellation import raise_if_cancelled
from agents_app.engine.inputs import storable_data
from agents_app.engine.limits import Limits, setting_name
from agents_app.engine.offload import offload, size_of
from agents_app.engine.tools.errors import ToolContractError, ToolFailure, ToolNotStarted, WrongResultShape
from agents_app.engine.tools.fixture import FixtureTool
from agents_app.engine.tools.protocol import Tool, ToolContext


async def run_tool(
    tool: Tool,
    args: Mapping[str, Any],
    context: ToolContext,
    limits: Limits,
    *,
    deadline: float = math.inf,
    before: Callable[[], Awaitable[None]] | None = None,
) -> Any:
    """Call the tool once with validated `args`, and return its checked result as JSON data.

    `deadline` is the turn's, on the event loop's clock. `before` is awaited after any wait for a thread,
    just before the tool starts. If it raises, the tool does not start.
    """
    call = tool.prepare_call(args, context)
    with await _reserve_thread(tool, call, limits, deadline) as reservation:
        if before is not None:
            await before()
        value = await _call_in_time(tool, reservation, limits, deadline)
    return await offload(partial(_checked_result, tool, value, limits), size=size_of(value))


async def _reserve_thread(
    tool: Tool, call: Callable[[], Any], limits: Limits, turn_deadline: float
) -> threads.Reservation:
    # Fixtures have separate pools, so that a rehearsal takes no thread from customers.
    pool = threads.pool(
        "fixture" if isinstance(tool, FixtureTool) else "tool", tool.name, limits.tool_threads
    )
    tool_deadline = asyncio.get_running_loop().time() + (tool.timeout or limits.tool_seconds)
    try:
        async with asyncio.timeout_at(min(tool_deadline, turn_deadline)):
            return await pool.reserve(call)
    except TimeoutError:
        limit = f"{limits.tool_threads:,} ({setting_name('tool_threads')})"
        busy = f"{tool.name} was not started: earlier calls held all its threads, whose limit is {limit}"
        raise ToolNotStarted(busy) from None


async def _call_in_time(
    tool: Tool, reservation: threads.Reservation, limits: Limits, turn_deadline: float
) -> Any:
    seconds = tool.timeout or limits.tool_seconds
    tool_deadline = asyncio.get_running_loop().time() + seconds
    try:
        async with asyncio.timeout_at(min(tool_deadline, turn_deadline)) as timer:
            return await reservation.call()
    except (ToolContractError, ToolFailure):
        raise
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        raise_if_cancelled(error)
        if timer.expired():
            if turn_deadline < tool_deadline:
                cause = f"The turn ran out of time inside {tool.name}"
            else:
                cause = f"{tool.name} gave no answer within {seconds:g} s"
            if tool.is_built_in:  # It changes nothing, so staff have no outcome to look up.
                raise ToolFailure(cause) from None
            raise ToolFailure(f"{cause}, so its outcome is unknown", outcome_unknown=True) from None
        # Report only the type and place: the message may hold a password, and tickets are kept for years.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        raise ToolFailure(f"{tool.name} raised {type(error).__name__} ({place})") from error


def _checked_result(tool: Tool, value: Any, limits: Limits) -> Any:
    try:
        encoded = tool.encode_result(storable_data(value))
    except WrongResultShape as faults:
        raise ToolFailure(f"{tool.name} ran but returned the wrong shape: {faults}") from None
    except (ValueError, RecursionError):
        raise ToolFailure(f"{tool.name} ran but its result cannot be written as JSON") from None
    if len(encoded) > limits.tool_result_bytes:
        limit = f"{limits.tool_result_bytes:,} bytes ({setting_name('tool_result_bytes')})"
        raise ToolFailure(f"{tool.name} ran but its result is over the limit of {limit}")
    return json.loads(encoded)
