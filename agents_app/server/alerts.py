"""Alerts: faults that somebody should know of, though no customer waits for a person because of them."""

from prometheus_client import Counter

from audit_app.engine.steps import StepType
from audit_app.services import record_action

#: The site adds this to the registry that it serves at /metrics, and counts the alerts of turns in it too.
ALERTS = Counter("zolva_alerts", "Alerts in the audit log.", ["event"], registry=None)


def record_alert(event: str, detail: str, *, release: str) -> None:
    """Record an alert outside a turn."""
    record_action(
        StepType.ALERT, actor="system", data={"detail": detail}, labels={"event": event}, release=release
    )
    ALERTS.labels(event).inc()
