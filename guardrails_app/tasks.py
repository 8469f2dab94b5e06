import os
import subprocess  # nosec B404
import sys

from django_tasks import task

from agents_app.engine.config import ConfigError
from guardrails_app.impact import history, progress, running
from guardrails_app.models import Preview

#: A replay of more audit rows than this runs in its own process, so as not to share a core with live turns.
LONG_REPLAY = 20_000


@task()
def run_preview(preview_id: int) -> None:
    replay = Preview.objects.filter(pk=preview_id, parent=None).first()
    if replay is None or len(history.numbers_since(replay.since)) <= LONG_REPLAY:
        run_preview_here(preview_id)
        return
    command = [sys.executable, "-P", "-m", "django", "replay_preview", str(preview_id)]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        # stderr is discarded, since a traceback might quote a customer. The preview stores the cause.
        subprocess.run(command, env=env, stderr=subprocess.DEVNULL, check=True)  # nosec B603
    except (OSError, subprocess.CalledProcessError):
        cause = "The preview's process ended before it had finished. Start it again."
        progress.stop_preview(preview=replay, error=cause, actor="system")
        raise


def run_preview_here(preview_id: int) -> None:
    if (preview := progress.claim_preview(preview_id=preview_id)) is None:
        return
    try:
        running.compute(preview)
        progress.finish_preview(preview=preview, actor="system")
    except running.Stopped:
        return
    except ConfigError as error:
        progress.stop_preview(preview=preview, error=str(error), actor="system")
    except BaseException as error:
        cause = f"The preview was cut short by {type(error).__name__}. Start it again."
        progress.stop_preview(preview=preview, error=cause, actor="system")
        raise
