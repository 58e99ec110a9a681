"""Text that is encrypted at rest, with a key derived from SECRET_KEY."""

from base64 import urlsafe_b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db import models
from django.db.models.query_utils import DeferredAttribute
from django.utils.crypto import salted_hmac

from apps.outbound.errors import OutboundError


class Unreadable(OutboundError):
    def __init__(self) -> None:
        super().__init__(
            "The stored secret cannot be decrypted, because fleetweb's secret key has changed. "
            "Enter it again, or restore the old key."
        )


@dataclass(frozen=True, slots=True)
class Secret:
    """Stays encrypted until `reveal`, so that a template or a log line cannot show it."""

    token: str = field(default="", repr=False)

    def __bool__(self) -> bool:
        return bool(self.token)

    @classmethod
    def of(cls, value: str | Secret) -> Secret:
        if isinstance(value, Secret):
            return value
        return cls(_keys().encrypt(value.encode()).decode() if value else "")

    def reveal(self) -> str:
        try:
            return _keys().decrypt(self.token).decode() if self else ""
        except InvalidToken:
            raise Unreadable from None


class _Encrypting(DeferredAttribute):
    def __set__(self, row: models.Model, value: str | Secret) -> None:
        row.__dict__[self.field.attname] = Secret.of(value)


class EncryptedText(models.Field[str | Secret, Secret]):
    """Assign text; read a `Secret`. Saving a row moves it from a fallback key to the new one."""

    descriptor_class = _Encrypting

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: Any) -> Secret:
        return Secret(value or "")

    def get_prep_value(self, value: Any) -> str:
        token = Secret.of(value).token
        with suppress(InvalidToken):
            return _keys().rotate(token).decode()
        return token


def _keys() -> MultiFernet:
    digests = (
        salted_hmac("fleetweb.outbound", "secrets", secret, algorithm="sha256").digest()
        for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    )
    return MultiFernet([Fernet(urlsafe_b64encode(digest)) for digest in digests])
