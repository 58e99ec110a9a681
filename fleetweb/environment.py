"""Reading and checking the environment variables."""

import ipaddress
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path

env = environ.Env()

GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def text(name: str, default: str = "") -> str:
    """A variable that is set but empty counts as unset."""
    return env.ENVIRON.get(name, "").strip() or default


def number(name: str, default: int, *, least: int, most: int) -> int:
    given = text(name, str(default))
    if not re.fullmatch(r"[0-9]{1,9}", given) or not least <= int(given) <= most:
        raise ImproperlyConfigured(f"{name} must be a whole number from {least} to {most:,}.")
    return int(given)


def choice(name: str, default: str, *others: str) -> str:
    given = text(name, default).lower()
    if given not in (default, *others):
        raise ImproperlyConfigured(f"{name} must be one of: {', '.join((default, *others))}.")
    return given


def data_dir() -> Path:
    path = Path(text("FLEETWEB_DATA_DIR") or user_data_path("fleetweb")).expanduser().absolute()
    with _require_writable_data_dir():
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


@contextmanager
def _require_writable_data_dir() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ImproperlyConfigured(f"FLEETWEB_DATA_DIR cannot be used: {error}") from error


def private_file(path: Path) -> Path:
    with _require_writable_data_dir():
        path.touch(mode=0o600)
    return path


def secret_key(folder: Path) -> str:
    if given := text("FLEETWEB_SECRET_KEY"):
        return given
    with _require_writable_data_dir(), FileLock(folder / "secret.lock"):
        file = private_file(folder / "secret")
        if not file.read_text():
            file.write_text(secrets.token_urlsafe(48))
        return file.read_text().strip()


def metrics_token() -> str:
    token = text("FLEETWEB_METRICS_TOKEN")
    if token and len(token) < 16:
        raise ImproperlyConfigured("FLEETWEB_METRICS_TOKEN needs 16 or more characters.")
    return token


def postgres() -> dict[str, Any]:
    url = _server_url("DATABASE_URL", "postgres://USER:PASSWORD@HOST/NAME", "postgresql", "psql")
    database: dict[str, Any] = env.db_url_config(url)
    if not database.get("NAME"):
        raise ImproperlyConfigured("DATABASE_URL must end with the name of a database.")
    pool = {
        "min_size": 1,
        "max_size": number("FLEETWEB_DATABASE_CONNECTIONS", 20, least=2, most=1000),
        "max_idle": 30,
        # Give up early, and try afresh on demand: its own retries grow minutes apart.
        "reconnect_timeout": 2,
    }
    return database | {
        "ENGINE": "fleetweb.postgres",
        "CONN_MAX_AGE": 0,
        # A cursor must outlast its connection, which returns to the pool during calls to Azure.
        "DISABLE_SERVER_SIDE_CURSORS": True,
        "OPTIONS": {
            "connect_timeout": 5,
            "tcp_user_timeout": 30_000,
            **database.get("OPTIONS", {}),
            "pool": pool,
        },
    }


def redis_url() -> str:
    return text("REDIS_URL") and _server_url("REDIS_URL", "redis://:PASSWORD@HOST/0", "rediss")


def azure_endpoint() -> str:
    endpoint = _url("FLEETWEB_AZURE_ENDPOINT", "https://management.azure.com")
    url = urlsplit(endpoint)
    if url.scheme == "http" and not _is_loopback(url.hostname or ""):
        raise ImproperlyConfigured(
            "FLEETWEB_AZURE_ENDPOINT must use https. Plain http is for a simulator on loopback."
        )
    return endpoint


def public_url() -> str:
    return _url("FLEETWEB_URL", "http://127.0.0.1:8000")


def subscriptions() -> list[str]:
    ids = text("FLEETWEB_SUBSCRIPTIONS").lower().replace(",", " ").split()
    for each in ids:
        if not GUID.fullmatch(each):
            raise ImproperlyConfigured(
                f"FLEETWEB_SUBSCRIPTIONS takes subscription IDs, and “{each}” is not one. "
                "`az account list --output table` shows them."
            )
    return ids


def _url(name: str, default: str) -> str:
    value = text(name, default).rstrip("/")
    if not re.fullmatch(r"https?://[^/\s@?#]+", value):
        raise ImproperlyConfigured(f"{name} must be a URL with no path, such as {default}.")
    return value


def _server_url(name: str, example: str, *other_schemes: str) -> str:
    """The error never quotes the value, which holds a password."""
    with suppress(ValueError):
        url = urlsplit(text(name))
        if url.scheme in (urlsplit(example).scheme, *other_schemes) and url.port != 0:
            return text(name)
    raise ImproperlyConfigured(
        f"{name} must look like {example}, with special characters percent-encoded."
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
