"""Tells a turn that is being cancelled from a bank's code that lets a `CancelledError` of its own escape."""

import asyncio


def raise_if_cancelled(error: BaseException) -> None:
    """Call it on what a tool, hook or adapter raised. If it returns, that was a fault like any other."""
    if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
        raise error
