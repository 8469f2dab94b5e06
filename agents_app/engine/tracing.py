"""OpenTelemetry spans. They need the host to set a tracer provider, and never hold a conversation's text."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import trace


@contextmanager
def span(operation: str, subject: str, attributes: dict[str, str]) -> Iterator[trace.Span]:
    """A span that follows the GenAI naming conventions. It records an exception's type, never its message."""
    provider = trace.get_tracer_provider()
    if isinstance(provider, trace.ProxyTracerProvider):
        yield trace.INVALID_SPAN
        return
    with provider.get_tracer("zolva").start_as_current_span(
        f"{operation} {subject}",
        attributes={"gen_ai.operation.name": operation, **attributes},
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        try:
            yield current
        except BaseException as error:
            current.set_attribute("error.type", type(error).__name__)
            current.set_status(trace.StatusCode.ERROR)
            raise
