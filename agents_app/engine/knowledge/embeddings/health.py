"""What this process knows about one provider of embeddings. Every release that uses it shares this."""

import logging
import math
import threading
from time import monotonic

logger = logging.getLogger(__name__)

#: The `event` of the alert.
EMBEDDINGS_DOWN = "embeddings_down"
#: How often the alert is repeated while an outage lasts.
REMINDER_SECONDS = 600
#: The least time between two alerts, for a provider that keeps failing and recovering.
QUIET_SECONDS = 60
#: The wait before the provider is tried again is as long as the outage has lasted, within these bounds.
MIN_RETRY_SECONDS, MAX_RETRY_SECONDS = 1.0, 30.0
#: Longer than a try usually takes to fail.
_OVERDUE_SECONDS = 20


class Health:
    """Any thread may use it."""

    def __init__(self) -> None:
        #: Why the provider is down. Empty while it works.
        self.fault = ""
        #: The size of the last vector that it gave.
        self.dimensions: int | None = None
        #: Held while passages are embedded, so that two indexes do not both embed the same ones.
        self.embedding = threading.Lock()
        self._lock = threading.Lock()
        self._down_since = self._retry_at = self._alerted_at = -math.inf

    def failed(self, fault: str) -> None:
        with self._lock:
            now = monotonic()
            if not self.fault:
                self._down_since = now
                logger.warning("Embeddings are down, so search is by keywords alone. %s", fault)
            self.fault = fault
            self._retry_at = now + min(max(now - self._down_since, MIN_RETRY_SECONDS), MAX_RETRY_SECONDS)

    def recovered(self) -> None:
        with self._lock:
            if self.fault:
                logger.warning("Embeddings work again.")
            self.fault = ""

    def is_known_to_be_down(self) -> bool:
        """False once a retry is long overdue: no index is left to try, so the fault may have passed."""
        return bool(self.fault) and monotonic() < self._retry_at + _OVERDUE_SECONDS

    def seconds_to_retry(self) -> float:
        return max(0.0, self._retry_at - monotonic()) if self.fault else 0.0

    def take_alert(self) -> str | None:
        """The text of an alert, if one is due. The caller must record it, since no other caller gets it."""
        with self._lock:
            is_new_outage = self._alerted_at < self._down_since
            gap = QUIET_SECONDS if is_new_outage else REMINDER_SECONDS
            if not self.fault or monotonic() - self._alerted_at < gap:
                return None
            self._alerted_at = monotonic()
            return f"Embeddings are down, so search is by keywords alone. {self.fault}"
