"""What a turn has settled about its reply, before it ends."""

from dataclasses import dataclass, field

from agents_app.engine.bus import Verdict
from agents_app.engine.confirmations.pending import PendingConfirmation
from audit_app.engine.steps import Step


@dataclass(slots=True)
class ReplySoFar:
    #: A procedure's words, which have passed the hooks. They come first, however the turn ends.
    said: list[Step] = field(default_factory=list)
    #: How many of them the model has been told of.
    said_and_told: int = 0
    #: Those words end the procedure or ask its question, so the model adds nothing.
    has_last_word: bool = False
    #: The verdict, if there is one, that those words promise a person.
    follow_up: Verdict | None = None
    #: The call that the customer is to be asked about.
    question: PendingConfirmation | None = None
    #: The ticket of the turn's latest call that waits for approval.
    approval_id: str | None = None
    #: The `repeat_digest` of a call that the customer declined in this turn.
    declined: str = ""
    #: Whether a call of the model's ran on this turn's yes. Only the model's reply would report it.
    has_untold_result: bool = False
    #: False for the notice of an opt-out or an opt-in, which must not go on with a procedure.
    may_offer_options: bool = True

    @property
    def is_complete(self) -> bool:
        """Whether the turn must now end, and run no more of the model's calls."""
        return self.has_last_word or self.question is not None
