import re

import pytest
from django.apps import apps
from django.conf import settings
from django.db import OperationalError
from drf_spectacular.validation import validate_schema

from zolva_base.permissions import Perm
from zolva_base.screens import Card

pytestmark = pytest.mark.django_db


def figure(request):
    return {"label": "A made-up figure", "value": 7}


def broken(*args):
    raise OperationalError("password=hunter2")


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(
        "zolva_base.navigation.import_string", lambda name: globals().get(name, lambda request: None)
    )
    return apps.get_app_config("zolva_site")


def test_the_overview_shows_each_role_its_own_cards(client_as, site, monkeypatch):
    monkeypatch.setattr(
        site, "cards", [Card("components/stat.html", "figure", Perm.VIEW_AUDIT)], raising=False
    )
    assert "A made-up figure" in client_as("auditor").get("/").text
    assert "A made-up figure" not in client_as("support").get("/").text


def test_a_failing_card_is_marked_and_the_rest_are_shown(client_as, site, monkeypatch):
    cards = [Card("components/stat.html", "broken"), Card("components/stat.html", "figure")]
    monkeypatch.setattr(site, "cards", cards, raising=False)
    page = client_as("support").get("/").text
    assert "could not be loaded" in page
    assert "A made-up figure" in page


def test_the_navigation_holds_what_the_role_may_open_and_marks_the_current_screen(client_as):
    assert 'title="Settings" aria-current="page"' in client_as("admin").get("/settings/keys/new/").text
    assert 'href="/settings/"' not in client_as("compliance").get("/").text


def test_pages_allow_nothing_inline_and_styles_need_no_collecting(client):
    policy = client.get("/login/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert client.get("/static/css/tokens.css").headers["Content-Type"].startswith("text/css")


def test_no_template_has_inline_script_or_style_or_an_icon_that_is_not_drawn():
    drawn = set(re.findall(r'id="(.+?)"', (settings.STATICFILES_DIRS[0] / "css/icons.svg").read_text()))
    for template in settings.TEMPLATES[0]["DIRS"][0].rglob("*.html"):
        text = template.read_text()
        if "<!doctype" in text.lower() and "static" not in text:
            continue  # a file to download, which the server's policy does not govern
        assert not re.search(r"<style|\sstyle=\"|\son[a-z]+=\"|hx-on|<script>", text), template
        assert set(re.findall(r'icon[ =]"([\w-]+)"', text)) <= drawn, template


def test_errors_are_pages_for_people(client, client_as):
    assert "Page not found" in client.get("/nowhere/").text
    assert "Your role does not allow this" in client_as("support").get("/settings/").text
    assert "ZOLVA_ALLOWED_HOSTS" in client.get("/login/", headers={"Host": "other.example"}).text
    assert client_as("admin").get("/settings/users/?q=%00").status_code == 400
    assert client_as("admin").get("/settings/users/?cursor=x").status_code == 400


def test_probes_answer_on_any_host_without_https(client, settings, monkeypatch):
    settings.SECURE_SSL_REDIRECT = True
    for config in apps.get_app_configs():
        monkeypatch.setattr(config, "readiness", {}, raising=False)
    for path in ("/healthz", "/readyz"):
        assert client.get(path, headers={"Host": "replica-7"}).json() == {"status": "ok"}


def test_without_its_database_a_replica_is_alive_but_not_ready(client, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr("django.db.backends.utils.CursorWrapper.execute", broken)
        alive, ready = client.get("/healthz"), client.get("/readyz")
    assert (alive.status_code, ready.status_code, ready.json()["failing"]) == (200, 503, "database")
    assert "hunter2" not in ready.text + caplog.text


def test_the_openapi_document_is_valid_and_the_reference_shows_all_of_it(client, client_as):
    response = client.get("/api/v1/openapi.json")
    document = response.json()
    validate_schema(document)
    assert set(re.findall(r"#/components/schemas/([^\"]+)", response.text)) <= set(
        document["components"]["schemas"]
    )
    page = client_as("support").get("/reference/").text
    assert [path for path in document["paths"] if path not in page] == []
    assert "The first message creates it." in page  # A field of a body that needs one of two others.
