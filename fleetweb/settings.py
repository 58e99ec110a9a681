import gc
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from django.utils.csp import CSP

from fleetweb import environment
from fleetweb.environment import text
from fleetweb.sign_in_settings import API_AUTHENTICATION, SIGN_IN_APPS, proxy_count

django_stubs_ext.monkeypatch()

# In a wheel, templates/ and static/ are inside the package.
PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DATA_DIR = environment.data_dir()
SECRET_KEY = environment.secret_key(DATA_DIR)
SECRET_KEY_FALLBACKS = text("FLEETWEB_SECRET_KEY_FALLBACKS").replace(",", " ").split()
PUBLIC_URL = environment.public_url()
REDIS_URL = environment.redis_url()
# Short, because a request may be waiting.
REDIS_TIMEOUTS = {"socket_connect_timeout": 1, "socket_timeout": 2}
# A hash tag: a Redis Cluster puts all our keys in one slot, which multi-key commands require.
REDIS_KEY_PREFIX = "{fleetweb}"
METRICS_TOKEN = environment.metrics_token()
KEEP_DAYS = environment.number("FLEETWEB_KEEP_DAYS", 90, least=7, most=36_500)
REQUESTS_PER_MINUTE = environment.number("FLEETWEB_REQUESTS_PER_MINUTE", 3000, least=1, most=10**8)
# A worker or beat touches this while it runs, for a container's health check.
ALIVE_FILE = DATA_DIR / "alive"

AZURE_ENDPOINT = environment.azure_endpoint()
SUBSCRIPTIONS = environment.subscriptions()
SYNC_CONCURRENCY = environment.number("FLEETWEB_SYNC_CONCURRENCY", 64, least=4, most=512)
# Enough for every read and for the slots of all other jobs, so that none waits for a thread.
WORKER_THREADS = SYNC_CONCURRENCY + 40
DEFAULT_FLEET_API_VERSION = "2026-06-02-preview"
FLEET_API_VERSION = text("FLEETWEB_FLEET_API_VERSION", DEFAULT_FLEET_API_VERSION)
READ_ONLY = text("FLEETWEB_READ_ONLY", "false").lower() not in {"false", "0", "no", "off"}
# Only `fleetweb demo` sets this. No variable can, because it signs people in without a password.
DEMO = False

INSTALLED_APPS = [
    "fleetweb",
    "apps.web",
    "apps.api",
    "apps.upkeep",
    "apps.sync",
    "apps.alerts",
    "apps.incidents",
    "apps.reports",
    "apps.campaigns",
    "apps.runs",
    "apps.approvals",
    "apps.freezes",
    "apps.strategies",
    "apps.fleets",
    "apps.evidence",
    "apps.clusters",
    "apps.notifications",
    "apps.operations",
    "apps.mirror",
    "apps.accounts",
    "apps.audit",
    "allauth",
    "allauth.account",
    *SIGN_IN_APPS,
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_filters",
    "django_htmx",
    "django_tables2",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "knox",
    "rest_framework",
]
MIDDLEWARE = [
    "apps.audit.middleware.note_door",
    "apps.web.probes.answer_first",
    "apps.web.probes.log_requests",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "apps.web.limits.enforce",
    "django_htmx.middleware.HtmxMiddleware",
    "apps.web.middleware.prevent_fragment_caching",
    "apps.web.middleware.SignInRequired",
    "apps.web.kit.submissions.SubmissionMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "apps.web.middleware.use_viewers_time_zone",
]
ROOT_URLCONF = "fleetweb.urls"
TIME_ZONE = "UTC"
USE_I18N = False

# Storage

EMBEDDED_DATABASE = not text("DATABASE_URL")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES: dict[str, dict[str, Any]]
if EMBEDDED_DATABASE:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": environment.private_file(DATA_DIR / "fleetweb.sqlite3"),
            "CONN_MAX_AGE": None,
            # Without IMMEDIATE, a transaction that reads and then writes fails as "locked".
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": "PRAGMA journal_mode=WAL",
            },
        }
    }
else:
    DATABASES = {"default": environment.postgres()}
CACHES = {
    "default": {
        "BACKEND": "fleetweb.cache.ForgivingRedis",
        "LOCATION": REDIS_URL,
        "KEY_PREFIX": REDIS_KEY_PREFIX,
        "OPTIONS": REDIS_TIMEOUTS,
    }
    if REDIS_URL
    else {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
    "pages": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "LOCATION": "pages"},
}

# Security

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", urlsplit(PUBLIC_URL).hostname or ""]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if text("FLEETWEB_URL") else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https")
if PUBLIC_URL.startswith("https"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    # These checks ask for `includeSubDomains` and `preload`, which bind hosts that are not ours.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
CSRF_FAILURE_VIEW = "apps.web.kit.resubmission.handle_csrf_failure"
SESSION_COOKIE_AGE = 12 * 3600
# Room for a file of 2 MB, even pasted into a form.
DATA_UPLOAD_MAX_MEMORY_SIZE = 4_000_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
    "object-src": [CSP.NONE],
}

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}", "OPTIONS": options}
    for name, options in (
        ("MinimumLengthValidator", {"min_length": 12}),
        ("CommonPasswordValidator", {}),
        ("UserAttributeSimilarityValidator", {}),
    )
]
ACCOUNT_ADAPTER = "apps.accounts.sign_in.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"

# Pages

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["apps.web.templatetags.ui", "django.templatetags.static"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "apps.web.probes.workers",
            ],
        },
    }
]
FORM_RENDERER = "apps.web.kit.forms.Renderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        API_AUTHENTICATION,
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": [
        "django_filters.rest_framework.DjangoFilterBackend",
        "apps.api.ordering.StrictOrderingFilter",
    ],
    "DEFAULT_PAGINATION_CLASS": "apps.api.paging.Pages",
    "DEFAULT_SCHEMA_CLASS": "apps.api.schema.Schema",
    "EXCEPTION_HANDLER": "drf_standardized_errors.handler.exception_handler",
    "NUM_PROXIES": proxy_count(),
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer", "TOKEN_TTL": None}
KNOX_TOKEN_MODEL = "knox.AuthToken"
DRF_STANDARDIZED_ERRORS = {
    "EXCEPTION_HANDLER_CLASS": "apps.api.errors.Handler",
    "EXCEPTION_FORMATTER_CLASS": "apps.api.errors.BoundedFormatter",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "fleetweb",
    "VERSION": "1",
    "DESCRIPTION": "Writes that go to Azure answer 202. Follow them under `operations/`.",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

LOG_FORMAT = environment.choice("FLEETWEB_LOG_FORMAT", "plain", "json")
LOG_LEVEL = environment.choice("FLEETWEB_LOG_LEVEL", "warning", "info", "debug").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "fleetweb.logs.Plain"}, "json": {"()": "fleetweb.logs.Json"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # Only our own loggers say more on request: libraries would log URLs and headers.
    "loggers": {
        **{name: {"level": LOG_LEVEL} for name in ("apps", "fleetweb")},
        **{name: {"level": "ERROR"} for name in ("django.request", "waitress.queue")},
    },
}

from fleetweb.sign_in_settings import *  # noqa: E402, F403

# Parsing a large run makes many small objects and few cycles, so the default collects too often.
gc.set_threshold(50_000)
