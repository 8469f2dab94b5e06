import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.db import connection, transaction
from django.db.models import F
from django.test import Client

from audit_app.models import LegalHold
from tests.support.accounts import PASSWORD, audited, make_user, signed_in
from tests.support.audit import database_bytes
from tests.zolva_site.test_routes import routes
from zolva_site import keys, submissions, submit_once
from zolva_site.models import ApiKey, Submission, User

pytestmark = pytest.mark.django_db

NEW_KEY, KEY = "/settings/keys/new/", {"name": "app", "scopes": "chat"}
NEW_HOLD, HOLD = "/audit/privacy/holds/new/", {"kind": "customer", "name": "c1", "reason": "A court order"}


def browser(cookies=None):
    client = Client(enforce_csrf_checks=True, raise_request_exception=False)
    client.cookies.load({name: cookie.value for name, cookie in (cookies or {}).items()})
    return client


def form_on(client, path, fields):
    """The fields as a browser would send them from a fresh copy of the page."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(path).text)[1]
    return {**fields, "csrfmiddlewaretoken": token}


def key_in(response):
    return re.search(r'id="token">([^<]+)', response.text)[1]


def age(**elapsed):
    delta = timedelta(**elapsed)
    Submission.objects.update(received_at=F("received_at") - delta, answered_at=F("answered_at") - delta)


@pytest.fixture
def admin():
    return browser(signed_in("admin").cookies)


@pytest.fixture
def slow_key(monkeypatch):
    """Creating a key stops, once it has begun, until `go` is set."""
    begun, go, create = threading.Event(), threading.Event(), keys.create_key

    def held(**arguments):
        begun.set()
        assert go.wait(30)
        return create(**arguments)

    monkeypatch.setattr(keys, "create_key", held)
    yield begun, go
    go.set()


def test_a_form_sent_twice_acts_once_and_shows_the_first_result(admin):
    form = form_on(admin, NEW_KEY, KEY)
    first, second = admin.post(NEW_KEY, form), admin.post(NEW_KEY, form)
    assert key_in(second) == key_in(first)
    assert second.headers["Cache-Control"] == "no-store"
    assert (ApiKey.objects.count(), len(audited("api_key_created"))) == (1, 1)


@pytest.mark.parametrize("first_was_followed", [False, True])
def test_a_repeat_shows_the_first_message_once(admin, first_was_followed):
    form = form_on(admin, NEW_HOLD, HOLD)
    admin.post(NEW_HOLD, form, follow=first_was_followed)
    assert admin.post(NEW_HOLD, form, follow=True).text.count("is in force.</div>") == 1
    assert LegalHold.objects.count() == 1


def test_the_same_thing_from_a_fresh_page_or_another_thing_from_the_same_page_is_done(admin):
    form = form_on(admin, NEW_HOLD, HOLD)
    for fields in (form, form_on(admin, NEW_HOLD, HOLD), {**form, "name": "c2"}):
        admin.post(NEW_HOLD, fields)
    assert LegalHold.objects.count() == 3


def test_a_form_that_failed_can_be_corrected(admin):
    form = form_on(admin, NEW_HOLD, HOLD)
    assert admin.post(NEW_HOLD, {**form, "reason": ""}).status_code == 422
    assert admin.post(NEW_HOLD, form).status_code == 302
    assert LegalHold.objects.count() == 1


def test_a_form_that_crashed_after_acting_is_not_run_again(admin, monkeypatch):
    form = form_on(admin, NEW_HOLD, HOLD)
    monkeypatch.setattr("audit_app.privacy.views.redirect", lambda *_: 1 / 0)
    assert [admin.post(NEW_HOLD, form).status_code for _ in range(2)] == [500, 500]
    assert LegalHold.objects.count() == 1


def test_a_repeat_waits_for_the_first_request(transactional_db, admin, slow_key, monkeypatch):
    (_, go), claim = slow_key, submissions.SubmissionRecord.claim
    form = form_on(admin, NEW_KEY, KEY)

    def claim_and_let_the_first_finish(record):
        try:
            return claim(record)
        except submissions.Pending:
            go.set()
            raise

    def send():
        try:
            return key_in(browser(admin.cookies).post(NEW_KEY, form))
        finally:
            connection.close()

    monkeypatch.setattr(submissions.SubmissionRecord, "claim", claim_and_let_the_first_finish)
    with ThreadPoolExecutor(3) as pool:
        shown = {sent.result() for sent in [pool.submit(send) for _ in range(3)]}
    assert [keys.find_key(token).name for token in shown] == ["app"]


def test_the_result_survives_the_browser_hanging_up_on_the_first_request(transactional_db, admin, slow_key):
    from zolva_site.asgi import application

    (begun, go), form = slow_key, form_on(admin, NEW_KEY, KEY)
    headers = {
        "host": "localhost",
        "content-type": "application/x-www-form-urlencoded",
        "cookie": "; ".join(f"{name}={cookie.value}" for name, cookie in admin.cookies.items()),
    }
    scope = {"type": "http", "method": "POST", "path": NEW_KEY, "query_string": b""}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    events = [{"type": "http.request", "body": urlencode(form).encode()}]

    async def receive():
        if events:
            return events.pop()
        await asyncio.to_thread(begun.wait, 30)
        threading.Timer(0.05, go.set).start()
        return {"type": "http.disconnect"}

    async def send(event):
        pass

    asyncio.run(application(scope, receive, send))
    assert keys.find_key(key_in(admin.post(NEW_KEY, form))).name == "app"


@pytest.mark.parametrize("headers", [{}, {"HX-Request": "true"}])
def test_a_form_whose_server_died_is_not_run_again_and_says_so(admin, monkeypatch, headers):
    form = form_on(admin, NEW_HOLD, HOLD)
    admin.post(NEW_HOLD, form)
    Submission.objects.update(answered_at=None, answer=None)
    monkeypatch.setattr(submit_once, "WAIT_SECONDS", 0)
    repeat = admin.post(NEW_HOLD, form, headers=headers)
    assert (repeat.status_code, LegalHold.objects.count()) == (409, 1)
    assert "It has no answer yet" in repeat.headers.get("HX-Trigger", repeat.text)


def test_a_result_is_dropped_after_ten_minutes_but_the_form_is_still_not_run_again(admin):
    form = form_on(admin, NEW_HOLD, HOLD)
    admin.post(NEW_HOLD, form)
    age(minutes=9)
    submissions.clear_expired()
    assert admin.post(NEW_HOLD, form).status_code == 302
    age(minutes=2)
    submissions.clear_expired()
    assert Submission.objects.get().answer is None
    assert "That form was already sent" in admin.post(NEW_HOLD, form).text
    assert LegalHold.objects.count() == 1
    age(hours=12)
    submissions.clear_expired()
    assert not Submission.objects.exists()


def test_the_database_holds_neither_the_result_nor_what_would_decrypt_it(transactional_db, admin):
    form = form_on(admin, NEW_KEY, KEY)
    token = key_in(admin.post(NEW_KEY, form))
    assert Submission.objects.get().answer
    stored = database_bytes()
    for secret in (token, "Copy it now", form["csrfmiddlewaretoken"], admin.cookies["zolva_csrf"].value):
        assert secret.encode() not in stored


@pytest.mark.parametrize("since", ["signed out", "lost the role", "replaced by a colleague"])
def test_a_result_is_shown_only_to_its_sender_while_they_may_still_see_it(admin, since):
    form = form_on(admin, NEW_KEY, KEY)
    token = key_in(admin.post(NEW_KEY, form))
    if since == "signed out":
        admin.post("/logout/", form_on(admin, "/", {}))
    elif since == "lost the role":
        User.objects.update(role="support")
    else:
        admin.cookies["zolva_session"] = signed_in("admin", "bo").cookies["zolva_session"].value
    assert token not in admin.post(NEW_KEY, form).text


def test_a_double_click_on_change_password_leaves_the_person_signed_in(admin, monkeypatch):
    new = "a much longer phrase"
    form = form_on(admin, "/account/password/", {"current": PASSWORD, "password": new, "again": new})
    first, claim = browser(admin.cookies), submissions.SubmissionRecord.claim

    def overtaken_by_the_first(record):
        monkeypatch.setattr(submissions.SubmissionRecord, "claim", claim)
        first.post("/account/password/", form)
        return claim(record)

    monkeypatch.setattr(submissions.SubmissionRecord, "claim", overtaken_by_the_first)
    assert "Your password is changed" in admin.post("/account/password/", form, follow=True).text
    assert len(audited("password_changed")) == 1


@pytest.mark.parametrize(("password", "row"), [(PASSWORD, "sign_in"), ("wrong", "sign_in_failed")])
def test_a_double_click_on_sign_in_is_one_attempt(password, row):
    make_user("support", "amy")
    client = browser()
    form = form_on(client, "/login/", {"username": "amy", "password": password})
    browser(client.cookies).post("/login/", form)
    client.post("/login/", form)
    assert len(audited(row)) == 1
    assert (client.get("/").status_code == 200) == (password == PASSWORD)


def test_no_console_route_runs_a_repeated_post(admin):
    form, escaped = form_on(admin, NEW_KEY, {}), []
    posts = [route for route in routes() if route.access and route.access.write]
    for route in posts:
        client = browser(admin.cookies)
        with transaction.atomic():
            answers = [client.post(route.url, form).headers for _ in range(2)]
            transaction.set_rollback(True)
        only_reads = getattr(route.view, "changes_nothing", False) or "Content-Disposition" in answers[0]
        if [answer.get(submit_once.TOKEN_HEADER) for answer in answers] != [
            "first",
            "repeat",
        ] and not only_reads:
            escaped.append(route.pattern)
    assert len(posts) > 40
    assert escaped == []
