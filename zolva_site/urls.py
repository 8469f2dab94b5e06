"""The site's own pages, every app's `urls` at the root, and every app's `api` under /api/v1/."""

from django.urls import URLPattern, URLResolver, include, path

from zolva_site.app_discovery import app_modules
from zolva_site.views import api_keys, errors, health, overview, reference, session, sso, users
from zolva_site.views.metrics import Metrics

_site = [
    path("", overview.overview, name="overview"),
    path("login/", session.sign_in, name="login"),
    path("logout/", session.sign_out, name="logout"),
    path("sso/start/", sso.start, name="sso_start"),
    path("sso/callback/", sso.callback, name="sso_callback"),
    path("account/password/", session.change_password, name="password"),
    path("account/session/", session.status, name="session"),
    path("account/signed-in/", session.signed_in, name="signed_in"),
    path("account/frame/", overview.frame, name="frame"),
    path("settings/", users.home, name="settings"),
    path("settings/users/", users.index, name="users"),
    path("settings/users/new/", users.create, name="user_new"),
    path("settings/users/<int:pk>/", users.detail, name="user"),
    path("settings/keys/", api_keys.index, name="keys"),
    path("settings/keys/new/", api_keys.create, name="key_new"),
    path("settings/keys/<int:pk>/rotate/", api_keys.rotate, name="key_rotate"),
    path("settings/keys/<int:pk>/revoke/", api_keys.revoke, name="key_revoke"),
    path("reference/", reference.page, name="api_reference"),
    path("api/v1/openapi.json", reference.openapi_json, name="openapi"),
    path("healthz", health.alive, name="healthz"),
    path("readyz", health.ready, name="readyz"),
    path("metrics", Metrics.as_view(), name="metrics"),
]

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include((_site, "site"))),
    *(path("api/v1/", include(module)) for module in app_modules("api")),
    *(path("", include(module)) for module in app_modules("urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
