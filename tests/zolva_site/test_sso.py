import re
import time

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from django.test import Client

from tests.support import oidc
from tests.support.accounts import PASSWORD, audited, make_user
from zolva_site import accounts, sso_provider
from zolva_site.models import User

pytestmark = pytest.mark.django_db


@pytest.fixture
def provider(settings):
    with oidc.Provider() as provider:
        settings.ZOLVA_OIDC_ISSUER = provider.issuer
        settings.ZOLVA_OIDC_GROUPS = {"admin": ["it"], "compliance": ["risk"], "support": ["care"]}
        settings.OIDC_RP_CLIENT_ID, settings.OIDC_RP_CLIENT_SECRET = oidc.CLIENT_ID, oidc.CLIENT_SECRET
        settings.AUTHENTICATION_BACKENDS = [*settings.AUTHENTICATION_BACKENDS, "zolva_site.sso.SsoBackend"]
        sso_provider.discover.cache_clear()
        yield provider
        provider.shutdown()


def callback_url(client):
    return httpx.get(client.get("/sso/start/?next=/reference/").url).headers["location"]


def sign_in(client=None):
    client = client or Client()
    return client.get(callback_url(client), follow=True)


def who(response):
    return response.wsgi_request.user.get_username()


def test_a_first_sign_in_creates_the_user_with_their_groups_role_and_returns_to_the_page(provider):
    response = sign_in()
    assert (who(response), response.wsgi_request.path) == ("asha", "/reference/")
    user = User.objects.get()
    assert (user.role, user.has_usable_password()) == ("compliance", False)
    assert [(step.actor, step.labels["method"]) for step in audited("sign_in")] == [("user:asha", "sso")]


def test_the_role_follows_the_directory_and_the_name_stays(provider):
    sign_in()
    provider.person |= {"groups": ["care", "it"], "preferred_username": "renamed"}
    assert who(sign_in()) == "asha"
    assert User.objects.get().role == "admin"
    assert len(audited("user_role_changed")) == 1


@pytest.mark.parametrize("groups", [[], ["marketing"], None, "asterisk"])
def test_someone_in_no_mapped_group_is_refused_even_if_they_once_had_a_role(provider, groups):
    assert who(sign_in()) == "asha"
    provider.person["groups"] = groups
    response = sign_in()
    assert who(response) == ""
    assert "no group that has a role" in response.text


@pytest.mark.parametrize(
    "wrong", [{"aud": "other"}, {"azp": "other"}, {"iss": "x"}, {"exp": 1}, {"nonce": "x"}, {"sub": "u-2"}]
)
def test_a_token_that_is_not_for_this_sign_in_is_refused(provider, wrong):
    provider.token_changes = wrong
    assert "Single sign-on failed" in sign_in().text
    assert not User.objects.exists()


def test_a_refusal_for_having_no_group_ends_the_sessions_elsewhere(provider, client):
    sign_in(client)
    provider.person["groups"] = []
    sign_in()
    assert len(audited("user_without_group")) == 1
    provider.person["groups"] = ["care"]
    assert who(sign_in()) == "asha"
    assert client.get("/").status_code == 302


@pytest.mark.parametrize("method", ["sso", "password"])
def test_reactivation_brings_no_session_back(provider, client, method):
    if method == "sso":
        sign_in(client)
    else:
        client.post("/login/", {"username": make_user("support").username, "password": PASSWORD})
    assert client.get("/").status_code == 200
    for active in (False, True):
        accounts.set_active(user=User.objects.get(), active=active, actor="system")
    assert client.get("/").status_code == 302


@pytest.mark.parametrize(("moved", "name"), [(False, "bob"), (True, "asha")])
def test_a_subject_means_one_person_only_within_its_provider(provider, settings, moved, name):
    sign_in()
    settings.ZOLVA_OIDC_FORMER_ISSUERS = [provider.issuer] if moved else []
    with oidc.Provider() as other:
        settings.ZOLVA_OIDC_ISSUER = other.issuer
        other.person["preferred_username"] = "bob"
        signed_in = who(sign_in())
        other.shutdown()
    assert signed_in == name


@pytest.mark.parametrize("claim", ["iat", "nbf"])
@pytest.mark.parametrize(("ahead", "name"), [(50, "asha"), (600, "")])
def test_the_providers_clock_may_be_a_little_ahead(provider, claim, ahead, name):
    provider.token_changes = {claim: int(time.time()) + ahead}
    assert who(sign_in()) == name


@pytest.mark.parametrize("algorithm", ["PS256", "RS512", "ES256", "EdDSA", "HS256"])
def test_a_token_is_taken_only_under_the_configured_algorithm(provider, settings, algorithm):
    keys = {
        "ES256": ec.generate_private_key(ec.SECP256R1()),
        "EdDSA": ed25519.Ed25519PrivateKey.generate(),
        "HS256": oidc.CLIENT_SECRET,
    }
    provider.algorithm = algorithm
    provider.key = keys.get(algorithm, oidc.KEY)
    provider.published_key = oidc.KEY if algorithm == "HS256" else provider.key
    assert who(sign_in()) == ""
    settings.OIDC_RP_SIGN_ALGO = algorithm
    assert who(sign_in()) == "asha"


def test_a_token_signed_with_another_key_is_refused(provider):
    provider.key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    assert who(sign_in()) == ""


def test_a_callback_works_only_in_the_browser_that_began_it(provider, client):
    url = callback_url(client)
    other = Client()
    callback_url(other)
    assert who(other.get(url, follow=True)) == ""
    assert who(client.get(url, follow=True)) == "asha"


def test_a_matching_name_does_not_take_over_a_local_account(provider):
    make_user("admin", "asha")
    response = sign_in()
    assert who(response) == ""
    assert "already a user called asha" in response.text


def test_deactivation_ends_the_session_and_holds_against_the_directory(provider, client):
    sign_in(client)
    User.objects.update(is_active=False)
    assert client.get("/").status_code == 302
    assert "has been deactivated" in sign_in().text


def test_other_peoples_refusals_lock_nobody_out(provider):
    provider.person["groups"] = []
    for _ in range(6):
        sign_in()
    provider.person["groups"] = ["care"]
    assert who(sign_in()) == "asha"


def test_sessions_and_passwords_work_while_the_provider_is_down(provider, client):
    sign_in(client)
    provider.down = True
    sso_provider.discover.cache_clear()
    assert client.get("/").status_code == 200
    assert "Single sign-on failed" in Client().get("/sso/start/", follow=True).text
    make_user("admin")
    assert Client().post("/login/", {"username": "admin", "password": PASSWORD}).status_code == 302


def test_the_client_secret_stays_out_of_the_log(provider, settings, caplog):
    settings.OIDC_RP_CLIENT_SECRET = "mistyped-secret"
    assert who(sign_in()) == ""
    assert "Check ZOLVA_OIDC_CLIENT_ID and ZOLVA_OIDC_CLIENT_SECRET" in caplog.text
    assert "mistyped-secret" not in caplog.text


def test_passwords_can_be_turned_off(provider, settings, client):
    make_user("admin")
    settings.ZOLVA_PASSWORD_SIGN_IN = False
    response = client.post("/login/", {"username": "admin", "password": PASSWORD}, follow=True)
    assert who(response) == ""
    assert 'type="password"' not in response.text


def test_it_is_off_until_configured(client):
    assert client.get("/sso/start/").status_code == 404
    assert "single sign-on" not in client.get("/login/").text


@pytest.mark.parametrize(
    "offered", [None, ["client_secret_basic"], ["client_secret_basic", "client_secret_post"]]
)
@pytest.mark.parametrize("refusal", [(401, "invalid_client"), (400, "invalid_request")])
def test_a_provider_may_take_the_secret_only_as_basic_authentication(provider, settings, offered, refusal):
    provider.auth_method, provider.client_refusal = "client_secret_basic", refusal
    provider.advertised = {"token_endpoint_auth_methods_supported": offered} if offered else {}
    provider.secret = settings.OIDC_RP_CLIENT_SECRET = "a:b+c/d=e f%"
    assert who(sign_in()) == "asha"


def test_the_redirect_goes_to_the_public_address_whatever_host_the_proxy_sends(provider, settings, client):
    settings.ZOLVA_PUBLIC_URL = "https://zolva.bank.example"
    back = callback_url(client)
    assert back.startswith("https://zolva.bank.example/sso/callback/?")
    assert who(client.get(back.removeprefix(settings.ZOLVA_PUBLIC_URL), follow=True)) == "asha"


@pytest.mark.parametrize("overage", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}])
def test_too_many_groups_is_named_and_takes_nothing_away_and_an_app_role_works(provider, client, overage):
    sign_in(client)
    del provider.person["groups"]
    provider.token_changes = overage
    refused = sign_in()
    assert (who(refused), "too many groups" in refused.text) == ("", True)
    assert (client.get("/").status_code, User.objects.get().role) == (200, "compliance")
    assert audited("user_without_group") == []

    provider.token_changes = {**overage, "roles": ["risk"]}
    assert who(sign_in()) == "asha"


def test_app_roles_count_for_everyone_only_when_they_are_the_chosen_claim(provider, settings):
    provider.person["groups"], provider.token_changes = [], {"roles": ["it"]}
    assert who(sign_in()) == ""
    settings.ZOLVA_OIDC_GROUPS_CLAIM = "roles"
    assert sign_in().wsgi_request.user.role == "admin"


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("BANK\\jdoe", "bank_jdoe"),
        ("jo_partner.example#EXT#@bank.example", "jo_partner.example_ext_@bank.example"),
        ("auth0|123", "auth0_123"),
        ("Jo Doe", "jo_doe"),
        ("josé@bank.example", r"jose-\w{6}@bank.example"),
        ("李伟", r"user-\w{6}"),
        ("_svc", r"svc-\w{6}"),
        ("x" * 300, r"x{130}-\w{6}"),
    ],
)
def test_any_name_that_a_directory_gives_can_sign_in(provider, given, name):
    make_user("support", "jose@bank.example")
    provider.person["preferred_username"] = given
    first = who(sign_in())
    assert re.fullmatch(name, first)
    assert who(sign_in()) == first


@pytest.mark.parametrize(
    ("advertised", "cause"),
    [
        ({"issuer": "https://other.example"}, "calls itself 'https://other.example'"),
        ({"jwks_uri": None}, "lacks jwks_uri"),
        ({"token_endpoint_auth_methods_supported": ["private_key_jwt"]}, "neither by client_secret_post"),
    ],
)
def test_the_log_names_what_is_wrong_with_the_provider(provider, caplog, advertised, cause):
    provider.advertised = advertised
    assert "Single sign-on failed" in Client().get("/sso/start/", follow=True).text
    assert cause in caplog.text
