"""Records in the audit log that someone read a transcript."""

import time

from django.http import HttpRequest

from agents_app.conversations.models import Conversation
from audit_app.chain import server_log
from audit_app.engine.steps import StepType
from audit_app.services import record_action
from zolva_base.access import actor_of

#: Within one sign-in, reloading a page for this long counts as the same view.
SAME_VIEW_SECONDS = 600


def record_view(request: HttpRequest, conversation: Conversation) -> None:
    """Call before showing a transcript: if the row cannot be written, this raises and nothing is shown."""
    now = time.time()
    viewed = {id: at for id, at in request.session.get("looks", {}).items() if now - at < SAME_VIEW_SECONDS}
    # The session stores the audit log's random id and not `pk`. A sign-in outlives an erasure, and a phone
    # number can be guessed from `pk`.
    if server_log().id_of("conversation", conversation.session_id) not in viewed:
        row = record_action(
            StepType.TRANSCRIPT_VIEWED,
            actor=actor_of(request),
            session_id=conversation.session_id,
            customer_ref=conversation.customer_ref,
            about=Conversation.objects.filter(pk=conversation.pk),
        )
        request.session["looks"] = {**viewed, row.conversation: now}
