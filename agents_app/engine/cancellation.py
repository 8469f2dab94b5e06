"""Distinguishes a cancelled turn from a `CancelledError` that a bank's own code let escape."""

import asyncio


def raise_if_cancelled(error: BaseException) -> None:
    """Re-raise an error from a tool, hook or adapter if the current task is really being cancelled."""
    if not isinstance(error, asyncio.CancelledError):
        return
    task = asyncio.current_task()
    if task and task.cancelling():
        raise error
