"""How django-allauth behaves here."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from apps.accounts.models import Kind, User
from apps.audit import log


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def authenticate(self, request: HttpRequest, **credentials: Any) -> User | None:
        user: User | None = super().authenticate(request, **credentials)
        # However it came to be stored, a password must not bypass the provider.
        return user if user and user.kind == Kind.LOCAL else None

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        # An unknown name is not recorded, because it may be a password in the wrong box.
        if user := User.objects.filter(username__iexact=credentials.get("username")).first():
            after = {"address": self.get_client_ip(request)}
            log.record("user.sign_in_failed", actor=None, subject=user.username, after=after)

    def login(self, request: HttpRequest, user: User) -> None:
        if user.is_service:
            raise PermissionDenied("A service account cannot sign in. It uses tokens.")
        if not user.roles:
            raise PermissionDenied("This account has no role. Ask an admin for one.")
        super().login(request, user)
        log.record("user.signed_in", actor=user, subject=user.username)

    def set_password(self, user: User, password: str) -> None:
        super().set_password(user, password)
        log.record("user.password_changed", actor=user, subject=user.username)

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """Signing in and out needs no confirmation on the next page."""
