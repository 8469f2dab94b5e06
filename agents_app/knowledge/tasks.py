from django.utils import timezone
from django_tasks import task

from agents_app.engine.config import ConfigError
from agents_app.knowledge.comparison import running
from agents_app.knowledge.models import Comparison


@task()
def compare_questions(comparison_id: int) -> None:
    row = Comparison.objects.filter(pk=comparison_id)
    queued, claimed = (
        row.filter(status=Comparison.Status.QUEUED),
        row.filter(status=Comparison.Status.RUNNING),
    )
    if not queued.update(status=Comparison.Status.RUNNING, heartbeat_at=timezone.now()):
        return
    try:
        running.compute(row.get())
    except (running.Stopped, ConfigError) as error:
        claimed.update(status=Comparison.Status.STOPPED, error=str(error))
    except BaseException as error:
        # Only its type is stored, since its message might quote a customer.
        cause = f"The comparison was cut short by {type(error).__name__}."
        claimed.update(status=Comparison.Status.STOPPED, error=cause)
        raise
