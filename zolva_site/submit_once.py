"""Makes every console form safe to submit twice: a repeat does nothing, and gets the first response.

A repeat is a POST from the same sign-in, to the same URL, with the same fields and the same token.
Django renders a different CSRF token on every page, so that token identifies a plain form. A page that stays
open after sending, as with htmx, sends a token of its own instead (static/js/submissions.js).

Two middlewares do this. `SubmitOnceMiddleware` comes last, so that a repeat passes every check that the first
request did. `SaveResponseMiddleware` comes before the session middleware, so that it sees the final response.
"""

import asyncio
import hashlib
import json
import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.contrib.messages.storage.session import SessionStorage
from django.core.files.uploadedfile import UploadedFile
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from zolva_base.access import Access
from zolva_site.submissions import TOKEN_FIELD, Expired, Pending, SavedResponse, SubmissionRecord
from zolva_site.views import errors

logger = logging.getLogger(__name__)

#: In a request, the page's token. In a response, it tells the page that the outcome is known.
TOKEN_HEADER = "X-Zolva-Submission"  # nosec B105
WAIT_SECONDS = 30
_POLL_SECONDS = 0.1
_CSRF_FIELD = "csrfmiddlewaretoken"


@dataclass
class _RequestState:
    """What the two middlewares share about one request."""

    claimed: SubmissionRecord | None = None
    browser_left: threading.Event = field(default_factory=threading.Event)


def _state_of(request: HttpRequest) -> _RequestState:
    state: _RequestState = vars(request).setdefault("_submission_state", _RequestState())
    return state


class SubmitOnceMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Any, *_arguments: Any) -> HttpResponse | None:
        if request.method != "POST" or not _may_change_something(request, view):
            return None
        token = _token(request)
        if not token:
            return None  # Only where CSRF checks are off, as in Django's test client.
        record = SubmissionRecord(_secret(request, token))
        state = _state_of(request)
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                answer = record.claim()
            except Expired:
                response = errors.already_sent(request)
                response[TOKEN_HEADER] = "repeat"
                return response
            except Pending:
                if state.browser_left.wait(_POLL_SECONDS) or time.monotonic() > deadline:
                    return errors.still_working(request)
                continue
            if answer is not None:
                return _replay(request, answer)
            state.claimed = record
            return None


class SaveResponseMiddleware(MiddlewareMixin):
    async def __acall__(self, request: HttpRequest) -> HttpResponseBase:
        """Finish a form even if its browser has gone, as it has after the second click of a double-click.

        Django would cancel the request. Its view would still run to the end, but the answer would be lost.
        """
        if request.method != "POST" or request.path.startswith(errors.FOR_PROGRAMS):
            return await super().__acall__(request)
        state = _state_of(request)
        handling = asyncio.ensure_future(super().__acall__(request))
        try:
            return await asyncio.shield(handling)
        except asyncio.CancelledError:
            state.browser_left.set()
            while not handling.done():
                with suppress(asyncio.CancelledError):  # Daphne cancels again after a few seconds.
                    await asyncio.wait([handling])
            raise

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        record = _state_of(request).claimed
        if record is None:
            return response
        try:
            if response.streaming or response.has_header("Content-Disposition"):
                # A download leaves its page open, and asking again must give the file as it is by then.
                record.release()
            else:
                record.save_response(_to_saved_response(request, response))
        except DatabaseError as error:
            # The work is done, so this request still gets its answer. A repeat finds the claim and stops.
            logger.error("A form's answer could not be kept: %s", type(error).__name__)
        response[TOKEN_HEADER] = "first"
        return response


def _may_change_something(request: HttpRequest, view: Any) -> bool:
    """Whether this is a console view that will accept the POST. A refused POST is already safe to repeat."""
    access: Access | None = getattr(view, "access", None)
    if access is None or getattr(view, "changes_nothing", False):
        return False
    if access.read is None:
        return True
    return access.write is not None and request.user.has_perms([access.read, access.write])


def _token(request: HttpRequest) -> str | None:
    return (
        request.headers.get(TOKEN_HEADER)
        or request.POST.get(TOKEN_FIELD)
        or request.POST.get(_CSRF_FIELD)
        or request.headers.get("X-CSRFToken")
    )


def _secret(request: HttpRequest, token: str) -> bytes:
    # The CSRF cookie is kept only in the browser, and is replaced at each sign-in.
    browser = request.COOKIES.get(settings.CSRF_COOKIE_NAME)
    fields = sorted(item for item in request.POST.lists() if item[0] not in (_CSRF_FIELD, TOKEN_FIELD))
    files = sorted(
        (name, file.name, _digest(file)) for name in request.FILES for file in request.FILES.getlist(name)
    )
    return json.dumps([browser, token, request.user.pk, request.get_full_path(), fields, files]).encode()


def _digest(file: UploadedFile) -> str:
    """A corrected file may have the name and the size of the one before."""
    digest = hashlib.sha256(file.read()).hexdigest()
    file.seek(0)
    return digest


def _to_saved_response(request: HttpRequest, response: HttpResponse) -> SavedResponse:
    return SavedResponse(
        status=response.status_code,
        headers=dict(response.headers),
        cookies=[cookie.OutputString() for cookie in response.cookies.values()],
        messages=request.session.get(SessionStorage.session_key),
        body=response.content,
    )


def _replay(request: HttpRequest, answer: SavedResponse) -> HttpResponse:
    if location := answer.headers.get("Location"):
        response: HttpResponse = HttpResponseRedirect(location, status=answer.status, headers=answer.headers)
    else:
        response = HttpResponse(answer.body, status=answer.status, headers=answer.headers)
    response[TOKEN_HEADER] = "repeat"
    for cookie in answer.cookies:
        response.cookies.load(cookie)
    # The first request may have changed the session since this one read it, or replaced it with another.
    replaced = response.cookies.get(settings.SESSION_COOKIE_NAME)
    session_key = replaced.value if replaced else request.session.session_key
    request.session = type(request.session)(session_key)
    if answer.messages:
        # Show the messages again. They may have been shown only on a page that the browser abandoned.
        request.session[SessionStorage.session_key] = answer.messages
    return response
