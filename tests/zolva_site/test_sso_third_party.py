"""A real server against a provider that we did not write, behind a private CA."""

import json
import ssl
import threading

import httpx
import oidc_provider_mock
import pytest
from werkzeug.serving import make_server

from tests.support.bank import bank_files, write_files
from tests.support.certificates import server_context, write_certificate
from tests.support.server import Served


@pytest.fixture
def certificate(tmp_path):
    return write_certificate(tmp_path / "ca.pem")


@pytest.fixture
def browser(certificate):
    with httpx.Client(verify=ssl.create_default_context(cafile=certificate), timeout=60) as client:
        yield client


@pytest.fixture
def issuer(certificate):
    app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
    server = make_server("127.0.0.1", 0, app, threaded=True, ssl_context=server_context(certificate))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield f"https://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.fixture
def zolva(tmp_path, issuer, browser, certificate):
    """Registered as a client that may send its secret only as basic authentication."""
    # The public address differs from the one that is dialled, as it does behind a proxy.
    public = "http://localhost:8000"
    registration = {
        "redirect_uris": [f"{public}/sso/callback/"],
        "token_endpoint_auth_method": "client_secret_basic",
    }
    client = browser.post(f"{issuer}/oauth2/clients", json=registration).json()
    env = {
        "ZOLVA_PUBLIC_URL": public,
        "ZOLVA_OIDC_ISSUER": issuer,
        "ZOLVA_OIDC_CLIENT_ID": client["client_id"],
        "ZOLVA_OIDC_CLIENT_SECRET": client["client_secret"],
        "ZOLVA_OIDC_COMPLIANCE_GROUPS": "risk",
        "SSL_CERT_FILE": str(certificate),
    }
    model = '{ provider: openai, name: m, base_url: "http://127.0.0.1:9/v1", api_key: "${ENV:KEY}" }'
    workspace = write_files(tmp_path / "bank", bank_files(model))
    return Served(workspace, tmp_path / "data", {**env, "KEY": "unused"})


def test_someone_signs_in_and_gets_their_groups_role(zolva, issuer, browser):
    person = {"preferred_username": "BANK\\jdoe", "groups": ["risk"]}
    browser.put(f"{issuer}/users/u-1", json=person).raise_for_status()
    with zolva:
        consent = browser.get(f"{zolva.url}/sso/start/?next=/policies/").headers["location"]
        back = httpx.URL(browser.post(consent, data={"sub": "u-1"}).headers["location"])
        landed = browser.get(zolva.url + back.raw_path.decode(), follow_redirects=True)
    assert (landed.status_code, landed.url.path) == (200, "/policies/"), zolva.output
    assert "bank_jdoe" in landed.text


def test_the_doctor_tries_the_provider_and_names_the_cause(zolva, tmp_path):
    def finding(**env):
        server = Served(zolva.command[1], tmp_path / "data", {**zolva.env, **env})
        checks = json.loads(server.cli("doctor", "--json").stdout)["checks"]
        return next((each["state"], each["detail"]) for each in checks if each["check"] == "Single sign-on")

    assert finding()[0] == "ok"
    state, detail = finding(ZOLVA_OIDC_CLIENT_SECRET="mistyped-secret")
    assert (state, "ZOLVA_OIDC_CLIENT_SECRET" in detail, "mistyped" in detail) == ("failed", True, False)
    state, detail = finding(SSL_CERT_FILE=str(write_certificate(tmp_path / "other.pem")))
    assert (state, "certificate is not trusted" in detail) == ("failed", True)
