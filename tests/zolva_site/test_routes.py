"""Walks every URL of the site, so that a new route is covered the moment it exists."""

import re
from typing import NamedTuple

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, resolve

from zolva_base.permissions import Perm, Scope
from zolva_base.rest import BearerAuthentication, HasScope
from zolva_site.roles import PERMISSIONS

pytestmark = pytest.mark.django_db

# Everything that answers without a sign-in or a key. Adding to this list is a security decision.
PUBLIC = {"login/", "logout/", "sso/start/", "sso/callback/", "api/v1/openapi.json", "healthz", "readyz"}

# Who may open each part of the console, written out apart from the code that enforces it.
SUPPORT, OFFICERS, ADMIN = {"support", "compliance", "admin"}, {"auditor", "compliance", "admin"}, {"admin"}
SECTIONS = {
    "": SUPPORT | OFFICERS,
    "account": SUPPORT | OFFICERS,
    "reference": SUPPORT | OFFICERS,
    "conversations": SUPPORT | OFFICERS,
    "knowledge": SUPPORT | OFFICERS,
    "desk": SUPPORT,
    "chat": SUPPORT,
    "agents": OFFICERS,
    "procedures": OFFICERS,
    "policies": OFFICERS,
    "changes": OFFICERS,
    "evals": OFFICERS,
    "failures": OFFICERS,
    "scorecard": OFFICERS,
    "audit": OFFICERS,
    "settings": ADMIN,
}

SAMPLES = {"int": "987654", "uuid": "00000000-0000-4000-8000-000000000000"}


class Route(NamedTuple):
    pattern: str
    view: object

    @property
    def url(self):
        return "/" + re.sub(r"<(?:(\w+):)?\w+>", lambda part: SAMPLES.get(part[1], "0a0a"), self.pattern)

    @property
    def access(self):
        return getattr(self.view, "access", None)

    @property
    def scope(self):
        return getattr(getattr(self.view, "cls", None), "required_scope", None)


def routes(patterns=None, prefix=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield Route(prefix + str(entry.pattern), entry.callback)


def pages():
    return [route for route in routes() if route.access and route.access.read]


def visit(client, method, route, **options):
    """One request, undone afterwards so that it cannot change what the next one meets."""
    client.raise_request_exception = False
    with transaction.atomic():
        response = getattr(client, method)(route.url, **options)
        transaction.set_rollback(True)
    return response


def test_every_route_declares_who_may_use_it_and_can_be_reached():
    assert [route.pattern for route in routes() if not route.access and not route.scope] == []
    assert [route.pattern for route in routes() if resolve(route.url).func is not route.view] == []


def test_only_the_listed_routes_are_public():
    assert {route.pattern for route in routes() if route.access and not route.access.read} == PUBLIC


@pytest.mark.parametrize("method", ["get", "post", "put", "delete"])
def test_a_stranger_and_an_api_key_are_sent_to_sign_in(client, api_key, method):
    headers = {"Authorization": f"Bearer {api_key(*Scope)}"}
    for route in pages():
        assert visit(client, method, route, headers=headers).get("Location", "").startswith("/login/"), (
            route.url
        )


@pytest.mark.parametrize("role", PERMISSIONS)
def test_each_role_gets_what_the_role_table_says(client_as, role, caplog):
    client, held, wrong = client_as(role), PERMISSIONS[str(role)], []
    for route in pages():
        reads = route.access.read in held
        for method, allowed in (("get", reads), ("post", reads and route.access.write in held)):
            status = visit(client, method, route).status_code
            if (status == 403 or status >= 500) if allowed else status not in (403, 405):
                wrong.append((method, route.url, status))
    assert wrong == []
    assert [record.message for record in caplog.records if record.name == "zolva_base.navigation"] == []


def test_no_page_admits_a_role_that_its_section_does_not():
    admitted = {}
    for route in pages():
        if route.pattern == "audit/badge/":  # in the header of every page
            continue
        roles = {str(role) for role, held in PERMISSIONS.items() if route.access.read in held}
        admitted.setdefault(route.pattern.split("/")[0], set()).update(roles)
    assert {section: roles for section, roles in admitted.items() if roles != SECTIONS.get(section)} == {}


def test_an_auditor_changes_nothing(client_as):
    held = PERMISSIONS["auditor"]
    assert {p for p in held if not p.name.startswith("VIEW_")} == {Perm.VERIFY_AUDIT, Perm.EXPORT_EVIDENCE}
    auditor = client_as("auditor")
    with CaptureQueriesContext(connection) as queries:
        for route in pages():
            visit(auditor, "get", route)
            visit(auditor, "post", route)
    writes = (re.match(r'(?:INSERT.*? INTO|UPDATE|DELETE FROM) "?(\w+)', query["sql"]) for query in queries)
    tables = {write[1] for write in writes if write}
    # What an auditor looks at, verifies or exports is itself recorded.
    # The scorecard's pages first count the newest audit rows, as its background job would.
    allowed = ("django_session", "django_tasks", "audit_", "scorecard_")
    assert {t for t in tables if not t.startswith(allowed)} == set()


def test_every_form_needs_its_csrf_token(client_as):
    client = Client(enforce_csrf_checks=True)
    client.cookies = client_as("admin").cookies
    assert [r.url for r in pages() if "That form has expired" not in visit(client, "post", r).text] == []


def test_an_api_route_takes_a_key_of_its_scope_and_nothing_else(client_as, api_client):
    admin = client_as("admin")
    holders = {scope: api_client(scope) for scope in Scope}
    others = {scope: api_client(*set(Scope) - {scope}) for scope in Scope}
    for route in (route for route in routes() if route.scope):
        view = route.view.cls
        assert (view.authentication_classes, view.permission_classes) == ([BearerAuthentication], [HasScope])
        for method in (name for name in ("get", "post", "put", "patch", "delete") if hasattr(view, name)):
            assert visit(admin, method, route).status_code == 401, route.url
            assert visit(others[route.scope], method, route).status_code == 403, route.url
            assert visit(holders[route.scope], method, route).status_code not in (401, 403, 500), route.url
