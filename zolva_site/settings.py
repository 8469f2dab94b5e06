"""Settings, read from the environment. docs/settings.md lists every variable."""

import sys
import warnings
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from agents_app.engine.limits import Limits
from zolva_site import app_discovery, datadir

env = environ.Env()


def _positive(name: str, default: int) -> int:
    text = env.str(name, "") or str(default)
    try:
        number = int(text)
    except ValueError:
        number = 0
    if number < 1:
        raise ImproperlyConfigured(f"{name} must be a whole number above 0, not {text!r}")
    return number


def _list(name: str, separator: str = ",") -> list[str]:
    return [item.strip() for item in env.str(name, "").split(separator) if item.strip()]


def _group_list(name: str) -> list[str]:
    # An LDAP distinguished name contains commas, so a list of them is separated by semicolons.
    has_distinguished_names = "=" in env.str(name, "")
    return _list(name, ";" if has_distinguished_names else ",")


def _database_url() -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):  # Its warnings and errors quote the password.
        try:
            return dict(env.db_url("DATABASE_URL"))
        except ValueError:
            raise ImproperlyConfigured(
                "DATABASE_URL cannot be read. Percent-encode any / ? # or @ in its password"
            ) from None


# The product

ZOLVA_DATA_DIR: Path = datadir.prepare(Path(env.str("ZOLVA_DATA_DIR", "") or ".zolva"))
ZOLVA_WORKSPACE: Path | None = (
    Path(env.str("ZOLVA_WORKSPACE")).resolve() if env.str("ZOLVA_WORKSPACE", "") else None
)
ZOLVA_ASSEMBLY = "zolva.assembly.assemble"
ZOLVA_CHECK = "zolva.assembly.check"
ZOLVA_GOVERNANCE = "zolva.governance"
# An erasure rewrites the database's files if they are no larger than this.
ZOLVA_COMPACT_MB = _positive("ZOLVA_COMPACT_MB", 250)
# Only `zolva demo` sets these, in its own process: they let staff chat as a customer.
ZOLVA_DEMO = False
ZOLVA_DEMO_CUSTOMERS: list[tuple[str, str]] = []
ZOLVA_DEMO_LANGUAGES: dict[str, str] = {}  # by customer_ref
# For each suggested message: what it shows, and its text by language.
ZOLVA_DEMO_SUGGESTIONS: list[tuple[str, dict[str, str]]] = []
ZOLVA_DEMO_VISITOR_MOBILE = ""  # the number that an anonymous visitor can give
# From a session's id to the number and words of its latest fictional text message.
ZOLVA_DEMO_LATEST_TEXT: Callable[[str], tuple[str, str] | None] | None = None
ZOLVA_KEY_RATE = _positive("ZOLVA_KEY_RATE", 1000)  # requests a second, for each key in each process
ZOLVA_BODY_BYTES = _positive("ZOLVA_LIMIT_BODY_BYTES", Limits().body_bytes)
# How long a request may wait for the database before its caller gets a 503.
ZOLVA_DATABASE_SECONDS = _positive("ZOLVA_DATABASE_SECONDS", 20)
# How many playground chats may wait for a model at once, in each process.
ZOLVA_PLAYGROUND_CHATS = _positive("ZOLVA_PLAYGROUND_CHATS", 8)

# Address

ZOLVA_PUBLIC_URL: str = env.str("ZOLVA_PUBLIC_URL", "").rstrip("/")
_public = urlsplit(ZOLVA_PUBLIC_URL)
if ZOLVA_PUBLIC_URL and (_public.scheme not in ("http", "https") or not _public.hostname or _public.path):
    raise ImproperlyConfigured("ZOLVA_PUBLIC_URL must look like https://zolva.bank.example, with no path")

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *_list("ZOLVA_ALLOWED_HOSTS")]
if _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [ZOLVA_PUBLIC_URL]
if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Django

DEBUG = False
SECRET_KEY = env.str("ZOLVA_SECRET_KEY", "") or datadir.secret_key(ZOLVA_DATA_DIR)
if len(SECRET_KEY) < 32:
    raise ImproperlyConfigured("ZOLVA_SECRET_KEY must have at least 32 characters")
SECRET_KEY_FALLBACKS = _list("ZOLVA_SECRET_KEY_FALLBACKS")
ROOT_URLCONF = "zolva_site.urls"
ASGI_APPLICATION = "zolva_site.asgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
LANGUAGE_CODE = "en-gb"
TIME_ZONE = "UTC"
USE_TZ = True
_FORM_BYTES = 4 * 1024 * 1024  # a 1 MB config file, percent-encoded in a form
DATA_UPLOAD_MAX_MEMORY_SIZE = max(_FORM_BYTES, ZOLVA_BODY_BYTES)
#: The one address that takes files, and the limit on its requests.
ZOLVA_UPLOAD_PATH = "/knowledge/import/"
ZOLVA_UPLOAD_BYTES = max(21 * 1024 * 1024, ZOLVA_BODY_BYTES)
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
FILE_UPLOAD_MAX_MEMORY_SIZE = ZOLVA_UPLOAD_BYTES  # Django would spool a larger body to disk

INSTALLED_APPS = [
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.humanize",
    "django.forms",
    "axes",
    "csp",
    "django_filters",
    "django_htmx",
    "django_tasks",
    "django_tasks_db",
    "rest_framework",
    "zolva_base",
    *app_discovery.product_apps(),
    # Last, because the site replaces some of their commands.
    "django.contrib.auth",
    "servestatic",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "zolva_site.middleware.HealthMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "zolva_site.middleware.HygieneMiddleware",
    "zolva_site.submit_once.SaveResponseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "zolva_site.middleware.IdleMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",  # catches a view that declares nothing
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "zolva_site.submit_once.SubmitOnceMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [app_discovery.bundled("templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "zolva_base.templatetags.console",
            ],
        },
    }
]
FORM_RENDERER = "zolva_base.forms.Renderer"

# Static files are served from their source folder, so there is no collectstatic step to forget.
STATIC_URL = "/static/"
STATICFILES_DIRS = [app_discovery.bundled("static")]
STATICFILES_FINDERS = ["django.contrib.staticfiles.finders.FileSystemFinder"]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["zolva_base.rest.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["zolva_base.rest.HasScope"],
    "DEFAULT_PARSER_CLASSES": ["zolva_base.rest.BoundedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "zolva_base.rest.AlwaysJSON",
    "DEFAULT_PAGINATION_CLASS": "zolva_base.rest.KeysetPagination",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "zolva_base.rest_schema.ScopedSchema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "zolva_base.rest.handle_exception",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Zolva API",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": ["zolva_site.openapi.complete"],
}

# Data

if env.str("DATABASE_URL", ""):
    _database = _database_url()
else:
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ZOLVA_DATA_DIR / "zolva.sqlite3"}
DATABASES: dict[str, dict[str, Any]] = {"default": _database}
if _database.get("ENGINE") == "django.db.backends.sqlite3":
    _database["OPTIONS"] = {
        # secure_delete overwrites freed pages, so that erased text does not linger in the file.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
    }
elif _database.get("ENGINE") == "django.db.backends.postgresql":
    # No pool: the runtime's few threads keep a connection each, and a view opens its own. psycopg's pool
    # makes callers wait out an outage, hides its cause, and backs off for minutes after a long one.
    _database["OPTIONS"] = {
        "connect_timeout": 5,
        # Notice a database that vanished without closing its connections, as in a failover.
        "keepalives_idle": 5,
        "keepalives_interval": 2,
        "keepalives_count": 5,
        "tcp_user_timeout": 15_000,
        **_database.get("OPTIONS", {}),
    }
    # PgBouncer refuses even blank start-up options, and loses a cursor that outlives its transaction.
    if not str(_database["OPTIONS"].get("options", "")).strip():
        _database["OPTIONS"].pop("options", None)
    _database["DISABLE_SERVER_SIDE_CURSORS"] = True
else:
    raise ImproperlyConfigured("DATABASE_URL must begin with postgres:// or sqlite://")
# Whether `zolva_site.postgres` sets its time-outs. Start-up options in DATABASE_URL replace them.
ZOLVA_POSTGRES_TIMEOUTS = "options" not in _database["OPTIONS"]

REDIS_URL: str = env.str("REDIS_URL", "")
CHANNEL_LAYERS: dict[str, dict[str, Any]] = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
if REDIS_URL:
    # The channel layer waits up to 5 s for each message. redis-py's default timeout is also 5 s, which would
    # make a quiet connection look like a lost one.
    _redis = {"address": REDIS_URL, "socket_timeout": 15}
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "channels_redis.core.RedisChannelLayer",
        "CONFIG": {"hosts": [_redis]},
    }

TASKS = {"default": {"BACKEND": "django_tasks_db.DatabaseBackend"}}

# Sign-in

AUTH_USER_MODEL = "zolva_site.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "zolva_site.backends.RoleBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = "/login/"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = LOGIN_URL
SESSION_COOKIE_NAME = "zolva_session"
SESSION_COOKIE_AGE = 12 * 3600
CSRF_COOKIE_NAME = "zolva_csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "zolva_site.views.errors.stale_form"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"  # they may name a customer
ZOLVA_IDLE_MINUTES = _positive("ZOLVA_IDLE_MINUTES", 30)

# Locked by name, not by address: a bank's staff share one proxy, and a guesser can change address.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_USERNAME_CALLABLE = "zolva_site.lockout.attempted_name"
SILENCED_SYSTEM_CHECKS = ["axes.W006", "axes.W002"]  # W002: the sign-in page explains a lockout itself
AXES_FAILURE_LIMIT = _positive("ZOLVA_LOCKOUT_ATTEMPTS", 5)
AXES_COOLOFF_TIME = timedelta(minutes=_positive("ZOLVA_LOCKOUT_MINUTES", 15))
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True  # sign-ins are audit rows
AXES_ENABLE_ADMIN = False

ZOLVA_OIDC_ISSUER: str = env.str("ZOLVA_OIDC_ISSUER", "")
ZOLVA_OIDC_FORMER_ISSUERS = _list("ZOLVA_OIDC_FORMER_ISSUERS")
ZOLVA_OIDC_GROUPS = {
    role: _group_list(f"ZOLVA_OIDC_{role.upper()}_GROUPS")
    for role in ("admin", "compliance", "support", "auditor")
}
ZOLVA_OIDC_GROUPS_CLAIM: str = env.str("ZOLVA_OIDC_GROUPS_CLAIM", "") or "groups"
OIDC_RP_CLIENT_ID: str = env.str("ZOLVA_OIDC_CLIENT_ID", "")
OIDC_RP_CLIENT_SECRET: str = env.str("ZOLVA_OIDC_CLIENT_SECRET", "")
OIDC_RP_SCOPES: str = env.str("ZOLVA_OIDC_SCOPES", "") or "openid email profile"
OIDC_RP_SIGN_ALGO: str = env.str("ZOLVA_OIDC_ALGORITHM", "") or "RS256"
_algorithms = [f"{family}{bits}" for family in ("RS", "PS", "ES", "HS") for bits in (256, 384, 512)]
_algorithms.append("EdDSA")
if OIDC_RP_SIGN_ALGO not in _algorithms:
    raise ImproperlyConfigured(f"ZOLVA_OIDC_ALGORITHM must be one of: {', '.join(_algorithms)}")
OIDC_AUTHENTICATION_CALLBACK_URL = "site:sso_callback"
OIDC_USE_PKCE = True
OIDC_TIMEOUT = 10
if ZOLVA_OIDC_ISSUER:
    if not (OIDC_RP_CLIENT_ID and OIDC_RP_CLIENT_SECRET and any(ZOLVA_OIDC_GROUPS.values())):
        raise ImproperlyConfigured(
            "ZOLVA_OIDC_ISSUER needs ZOLVA_OIDC_CLIENT_ID, ZOLVA_OIDC_CLIENT_SECRET and the groups "
            "of at least one role, such as ZOLVA_OIDC_ADMIN_GROUPS"
        )
    AUTHENTICATION_BACKENDS.append("zolva_site.sso.SsoBackend")
ZOLVA_PASSWORD_SIGN_IN: bool = env.bool("ZOLVA_PASSWORD_SIGN_IN", True) or not ZOLVA_OIDC_ISSUER

# Logs

_FORMATTERS = {"json": "zolva_base.logs.JsonFormatter", "text": "zolva_base.logs.TextFormatter"}
_format = env.str("ZOLVA_LOG_FORMAT", "").lower() or ("text" if sys.stderr.isatty() else "json")
_level = env.str("ZOLVA_LOG_LEVEL", "").upper() or "INFO"
if _format not in _FORMATTERS:
    raise ImproperlyConfigured("ZOLVA_LOG_FORMAT must be json or text")
if _level not in ("INFO", "WARNING", "ERROR"):
    raise ImproperlyConfigured("ZOLVA_LOG_LEVEL must be info, warning or error")

LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"default": {"()": _FORMATTERS[_format]}},
    "filters": {"storage": {"()": "zolva_base.storage.RepeatFilter"}},
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": "default",
            "filters": ["storage"],
            "level": _level,
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "zolva.turns": {"level": _level},
        "django": {"handlers": [], "level": "WARNING"},
        # Below ERROR, these quote input: paths that contain session ids, and mistyped usernames.
        "django.request": {"level": "ERROR"},
        "axes": {"level": "ERROR"},
    },
}
