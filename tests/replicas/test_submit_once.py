"""A console form runs once, whichever replicas receive it."""

import re

import httpx
import pytest

from tests.replicas.cluster import PASSWORD, together

pytestmark = pytest.mark.replicas

NEW_KEY = "/settings/keys/new/"


def token_on(browser, path):
    return re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(path).text)[1]


def test_a_form_sent_to_two_replicas_at_once_makes_one_key_and_both_show_it(cluster):
    a, b = cluster.a, cluster.b
    a.cli("user", "create", "root", "--role", "admin", "--password-stdin", input=PASSWORD)
    with httpx.Client(base_url=a.url, timeout=90) as browser:
        form = {"username": "root", "password": PASSWORD}
        browser.post("/login/", data={**form, "csrfmiddlewaretoken": token_on(browser, "/login/")})
        form = {"name": "app", "scopes": "chat", "csrfmiddlewaretoken": token_on(browser, NEW_KEY)}
        pages = together(
            *(lambda node=node: browser.post(node.url + NEW_KEY, data=form) for node in (a, b, a, b))
        )
    assert len({re.search(r'id="token">([^<]+)', page.text)[1] for page in pages}) == 1
    assert cluster.sql("SELECT count(*) FROM zolva_site_apikey WHERE name = 'app'") == [(1,)]
