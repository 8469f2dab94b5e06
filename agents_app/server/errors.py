"""Errors that any app may raise while it handles a request. `Endpoint` gives each its HTTP status."""

from agents_app.engine.inputs import InputError
from agents_app.server.database import JobDeclined


class RequestConflict(InputError):
    """The request contradicts an earlier one, or the present state (409)."""


class Busy(JobDeclined):
    """A limit has been reached, and the caller should try again shortly (429)."""


class ServiceUnavailable(Exception):
    """This server cannot take the request at present (503). The message is shown to the caller."""
