"""The failure queue that a command works on: an embedded app's file, or the server's database."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from zolva.cli import CommandError, cli_actor, load_app, setup_django, warn

if TYPE_CHECKING:
    from feedback_app.engine import Failure, FailureStore


class Queue(Protocol):
    store: "FailureStore"
    #: The errors from `accept` and `reject` that the user can correct by answering differently.
    refusals: tuple[type[Exception], ...]

    def record_view(self, failure: "Failure") -> None: ...
    def default_cohort(self, failure: "Failure") -> str: ...
    def accept(self, failure: "Failure", cohort: str, expect: str, corrected: str, label: str) -> str:
        """Return a sentence that says where the new case was saved."""

    def reject(self, failure: "Failure", reason: str) -> None: ...
    def export(self, out: Path, format: str, redaction: Path | None) -> int: ...


@contextmanager
def open_queue(database: Path | None, app: str | None, redaction: Path | None = None) -> Iterator[Queue]:
    """Open the queue. `app` is imported first, to register the recognisers that a redaction file names."""
    from audit_app.engine.rows import AuditError
    from feedback_app.engine import FeedbackError
    from zolva_base.encryption import DataKeyError

    if app:
        load_app(app)
    try:
        yield _ServerQueue() if database is None else _FileQueue(database, redaction)
    except (FeedbackError, AuditError, DataKeyError) as error:
        raise CommandError(str(error)) from error


class _FileQueue:
    def __init__(self, database: Path, redaction: Path | None) -> None:
        from agents_app.engine.config import ConfigError
        from agents_app.engine.inputs import InputError
        from feedback_app.engine import FeedbackQueue, SqliteFailureStore

        self._queue = FeedbackQueue(SqliteFailureStore(database, create=False), redaction=redaction)
        self.store = self._queue.store
        self.refusals: tuple[type[Exception], ...] = (InputError, ConfigError)

    def record_view(self, failure: "Failure") -> None:
        """Nothing is recorded, because a file has no audit log."""

    def default_cohort(self, failure: "Failure") -> str:
        from agents_app.engine.config import Problems, Workspace
        from feedback_app.engine.cases import default_cohort

        workspace = Workspace.from_folder(".", Problems()) if Path("agents").is_dir() else Workspace({})
        return default_cohort(workspace, failure)

    def accept(self, failure: "Failure", cohort: str, expect: str, corrected: str, label: str) -> str:
        self._queue.accept(
            failure.id, cohort, expect, corrected_reply=corrected, label=label, actor=cli_actor()
        )
        return f"Added a case to {cohort}."

    def reject(self, failure: "Failure", reason: str) -> None:
        self._queue.reject(failure.id, reason, actor=cli_actor())

    def export(self, out: Path, format: str, redaction: Path | None) -> int:
        return self._queue.export_dataset(out, format=format, redaction=redaction)


class _ServerQueue:
    def __init__(self) -> None:
        setup_django()
        from agents_app.engine.config import ConfigError
        from agents_app.engine.inputs import InputError
        from agents_app.releases.errors import ChangeRefused
        from feedback_app import services
        from feedback_app.stores import OrmFailureStore

        self._services = services
        self.store: FailureStore = OrmFailureStore()
        self.refusals: tuple[type[Exception], ...] = (InputError, ConfigError, ChangeRefused)

    def record_view(self, failure: "Failure") -> None:
        self._services.record_viewing(failure=failure, actor=cli_actor())

    def default_cohort(self, failure: "Failure") -> str:
        from agents_app.releases.selectors import live_files
        from feedback_app.engine.cases import default_cohort

        return default_cohort(live_files()[1], failure)

    def accept(self, failure: "Failure", cohort: str, expect: str, corrected: str, label: str) -> str:
        draft = self._services.accept_failure(
            failure_id=failure.id,
            cohort=cohort,
            expect=expect,
            corrected_reply=corrected,
            label=label,
            actor=cli_actor(),
        )
        return f"Added a case to {cohort} in change {draft.pk}. Fix the agent and publish it in the console."

    def reject(self, failure: "Failure", reason: str) -> None:
        self._services.reject_failure(failure_id=failure.id, reason=reason, actor=cli_actor())

    def export(self, out: Path, format: str, redaction: Path | None) -> int:
        from feedback_app.engine.dataset import left_out_warning
        from feedback_app.engine.files import write_dataset
        from guardrails_app.engine.redaction import Redactor

        redactor = Redactor.from_file(redaction) if redaction else None
        lines = self._services.export_dataset(format=format, redaction=redactor, actor=cli_actor())
        written = write_dataset(out, lines)
        if warning := left_out_warning(self.store, format, written):
            warn(warning)
        return written
