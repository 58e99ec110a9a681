"""Who an API request is from."""

from contextlib import suppress
from datetime import timedelta

from django.db import DatabaseError
from django.utils import timezone
from knox.auth import TokenAuthentication
from knox.models import AuthToken
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied

from apps.accounts.models import VOUCHED_FOR, Token, User

# Noting every use would make each read a write.
USE_PRECISION = timedelta(minutes=1)


class BearerToken(TokenAuthentication):  # type: ignore[misc]
    def authenticate_credentials(self, token: bytes) -> tuple[User, Token]:
        if not token.isascii():
            raise AuthenticationFailed("Invalid token.")
        return super().authenticate_credentials(token)  # type: ignore[no-any-return]

    def validate_user(self, auth_token: AuthToken) -> tuple[User, Token]:
        user, _ = super().validate_user(auth_token)
        token, now = Token.objects.filter(credential=auth_token).first(), timezone.now()
        if token is None:
            raise AuthenticationFailed("Invalid token.")
        if user.lapsed:
            raise AuthenticationFailed(
                f"{user} has not signed in for {VOUCHED_FOR.days} days. "
                "Sign in with a browser, and this token works again."
            )
        if not user.roles:
            raise PermissionDenied(f"{user} has no role. Ask an admin for one.")
        if token.last_used_at is None or token.last_used_at < now - USE_PRECISION:
            with suppress(DatabaseError):  # Reads keep working on a full or read-only database.
                Token.objects.filter(pk=token.pk).update(last_used_at=now)
        return user, token
