import time
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client

from tests.support.accounts import PASSWORD, audited, make_user

pytestmark = pytest.mark.django_db
NEW = "a much longer phrase"


def attempt(name="amy", password=PASSWORD, query="", **extra):
    return Client().post(f"/login/{query}", {"username": name, "password": password}, **extra)


def away_for(client, minutes):
    session = client.session
    session["last_active"] = time.time() - minutes * 60
    session.save()


@pytest.fixture
def amy():
    return make_user("support", "amy")


def test_signing_in_and_out_are_audited(amy, client):
    assert client.post("/login/", {"username": " Amy ", "password": PASSWORD}).url == "/"
    assert client.get("/logout/").status_code == 405
    assert client.get("/").headers["Cache-Control"] == "no-store"
    client.post("/logout/")
    assert client.get("/").url == "/login/?next=%2F"
    assert [(s.type, s.actor) for s in audited("sign_in", "sign_out")] == [
        ("sign_in", "user:amy"),
        ("sign_out", "user:amy"),
    ]


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        ("/reference/", "/reference/"),
        ("//other.example/", "/"),
        ("https://other.example", "/"),
        ("site:keys", "/"),
    ],
)
def test_signing_in_returns_only_to_a_page_of_this_site(amy, wanted, given):
    assert attempt(query=f"?next={wanted}").url == given


def test_five_wrong_passwords_lock_the_account_in_any_spelling_from_any_address(amy):
    for number, name in enumerate(["amy", "AMY", "Amy ", "ａｍｙ"]):
        assert (
            "Wrong username or password" in attempt(name, "wrong", REMOTE_ADDR=f"127.0.0.{number + 1}").text
        )
    assert attempt(password="wrong").status_code == 429
    assert "Too many attempts" in attempt().text
    make_user("support", "bo")
    assert attempt("bo").status_code == 302
    assert [step.type for step in audited("sign_in_failed", "user_locked_out")] == [
        *["sign_in_failed"] * 4,
        "user_locked_out",
    ]


def test_a_lockout_ends_by_itself(amy):
    for _ in range(5):
        attempt(password="wrong")
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert attempt().status_code == 302


def test_an_admin_can_unlock(amy, client_as):
    for _ in range(5):
        attempt(password="wrong")
    admin = client_as("admin")
    assert "Locked out" in admin.get("/settings/users/").text
    admin.post(f"/settings/users/{amy.pk}/", {"action": "unlock"})
    assert attempt().status_code == 302


def test_an_unknown_name_is_treated_like_a_known_one_and_is_not_recorded(caplog):
    assert [attempt("my-password").status_code for _ in range(6)] == [200] * 4 + [429] * 2
    assert audited("sign_in_failed", "user_locked_out") == []
    assert "my-password" not in caplog.text


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 5000])
def test_a_name_that_cannot_exist_is_a_form_error(name):
    assert 'class="error"' in attempt(name).text


def test_nobody_signs_in_when_the_audit_log_cannot_be_written(amy, monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError("disk full")

    monkeypatch.setattr("zolva_site.views.session.record_action", refuse)
    client = Client(raise_request_exception=False)
    assert client.post("/login/", {"username": "amy", "password": PASSWORD}).status_code == 500
    assert client.get("/").status_code == 302


@pytest.mark.parametrize(("minutes", "status"), [(29, 200), (31, 302)])
def test_an_idle_session_ends(client_as, minutes, status):
    client = client_as("support")
    away_for(client, minutes)
    assert client.get("/").status_code == status
    assert len(audited("session_timed_out")) == (status == 302)


@pytest.mark.parametrize(("headers", "renewed"), [({}, True), ({"X-Zolva-Background": "1"}, False)])
def test_a_page_refreshing_itself_is_not_activity(client_as, headers, renewed):
    client = client_as("support")
    away_for(client, 20)
    client.get("/", headers=headers)
    assert (time.time() - client.session["last_active"] < 600) == renewed


def test_a_fragment_request_sends_the_whole_page_to_sign_in(client):
    response = client.get("/", headers={"HX-Request": "true", "HX-Current-URL": "http://testserver/desk/"})
    assert response.headers["HX-Redirect"] == "/login/?next=%2Fdesk%2F"


def test_changing_a_password_keeps_this_session_and_ends_the_others(client_as):
    here, elsewhere = client_as("auditor", "amy"), client_as("auditor", "amy")
    here.post("/account/password/", {"current": PASSWORD, "password": NEW, "again": NEW})
    assert (here.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)
    assert (attempt().status_code, attempt(password=NEW).status_code) == (200, 302)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"current": "wrong"}, "not your password"),
        ({"again": "other"}, "differ"),
        ({"password": "short", "again": "short"}, "too short"),
    ],
)
def test_a_bad_password_change_says_why(client_as, change, message):
    form = {"current": PASSWORD, "password": NEW, "again": NEW, **change}
    assert message in client_as("support", "amy").post("/account/password/", form).text
    assert attempt().status_code == 302


def test_a_new_installation_says_how_to_make_the_first_user(client):
    assert "zolva user create" in client.get("/login/").text
    make_user("admin")
    assert "zolva user create" not in client.get("/login/").text


def test_the_sign_in_page_says_what_to_do_about_a_forgotten_password(amy, client):
    assert "Ask an admin to set a new one" in client.get("/login/").text


def test_an_unchanged_password_is_refused(client_as):
    form = {"current": PASSWORD, "password": PASSWORD, "again": PASSWORD}
    assert "your current password" in client_as("support", "amy").post("/account/password/", form).text
    assert audited("password_changed") == []


def test_an_expired_sign_in_form_is_offered_again_and_signs_nobody_in(amy):
    client = Client(enforce_csrf_checks=True)
    assert "Signing in needs cookies" in client.post("/login/").text
    client.get("/login/")
    page = client.post("/login/?next=/reference/", {"username": "amy", "password": PASSWORD}, follow=True)
    assert page.redirect_chain == [("/login/?next=/reference/", 302)]
    assert "Sign in again" in page.text
    assert audited("sign_in") == []


def test_a_page_refreshing_itself_leaves_messages_for_the_next_page(client_as):
    client = client_as("support", "amy")
    client.post("/account/password/", {"current": PASSWORD, "password": NEW, "again": NEW})
    client.get("/", headers={"X-Zolva-Background": "1", "X-Zolva-Live": "1"})
    assert "Your password is changed" in client.get("/").text
