"""Raises the alert for an outage of the embeddings that no turn meets, such as one at start-up."""

from agents_app.engine.knowledge.embeddings.health import EMBEDDINGS_DOWN
from agents_app.releases import live
from agents_app.server import alerts, background

JOB = "embeddings"
CHECK_SECONDS = 2

# A counter that begins at its first alert shows no increase, so Prometheus would miss that one.
alerts.ALERTS.labels(EMBEDDINGS_DOWN)


async def alert_if_down() -> None:
    runtime = live.loaded_runtime()
    if runtime is None or runtime.knowledge is None or runtime.knowledge.vectors is None:
        return
    if detail := runtime.knowledge.vectors.take_alert():
        await background.run_in_thread(
            lambda: alerts.record_alert(EMBEDDINGS_DOWN, detail, release=runtime.release)
        )
