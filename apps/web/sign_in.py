from typing import Any

from allauth.account import views as allauth
from allauth.account.adapter import get_adapter
from allauth.account.utils import get_next_redirect_url
from allauth.decorators import rate_limit
from allauth.socialaccount.adapter import get_adapter as get_provider_adapter
from allauth.socialaccount.providers.openid_connect.views import callback
from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_GET, require_POST
from requests import RequestException

from apps.accounts import services, single_sign_on
from apps.accounts.models import User
from apps.web.kit.dialogs import posted
from apps.web.kit.forms import errors_on
from apps.web.kit.http import Request


class SignIn(allauth.LoginView):  # type: ignore[misc]
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return {
            **super().get_context_data(**kwargs),
            "sample_users": _sample_users().prefetch_related("grants").order_by("pk"),
            "providers": get_provider_adapter().list_providers(self.request),
        }


@login_not_required
@require_GET
@rate_limit(action="single_sign_on", limit_get=True)  # type: ignore[untyped-decorator]
def to_provider(request: Request) -> HttpResponse:
    """A link, not a form: `form-action` would block each redirect on the way to the provider."""
    providers = get_provider_adapter().list_providers(request)
    if not providers:
        raise Http404
    try:
        return providers[0].redirect(request, "login", get_next_redirect_url(request))  # type: ignore[no-any-return]
    except RequestException as error:
        return single_sign_on.failure(request, error, 502)


@login_not_required
@require_GET
def from_provider(request: Request, provider_id: str) -> HttpResponse:
    try:
        return callback(request, provider_id)  # type: ignore[no-any-return]
    except RequestException as error:
        return single_sign_on.failure(request, error, 502)


def change_password(request: Request) -> HttpResponse:
    if not request.user.has_usable_password():
        raise PermissionDenied("This account signs in without a password.")
    return allauth.password_change(request)  # type: ignore[no-any-return]


class SetupForm(forms.Form):
    name = forms.CharField(label="Username", widget=forms.TextInput({"autofocus": True}))
    password = forms.CharField(
        strip=False, widget=forms.PasswordInput, help_text="At least 12 characters."
    )
    again = forms.CharField(label="Password again", strip=False, widget=forms.PasswordInput)

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


@login_not_required
def setup(request: Request, secret: str) -> HttpResponse:
    if not services.setup_links(secret).exists():
        return render(request, "account/setup.html", status=404)
    form = SetupForm(posted(request))
    if form.is_valid():
        name, password = form.cleaned_data["name"], form.cleaned_data["password"]
        with errors_on(form):
            admin = services.create_first_admin(secret=secret, name=name, password=password)
            get_adapter().login(request, admin)
            return redirect("overview")
    return render(request, "account/setup.html", {"form": form})


@login_not_required
@require_POST
def as_sample_user(request: Request) -> HttpResponse:
    adapter, target = get_adapter(), request.POST.get("next", "")
    adapter.login(request, get_object_or_404(_sample_users(), username=request.POST.get("user")))
    return redirect(target if target.startswith("/") and adapter.is_safe_url(target) else "/")


def _sample_users() -> QuerySet[User]:
    people = User.objects.filter(is_active=True, is_service=False)
    return people if settings.DEMO else people.none()


urlpatterns = [
    path("accounts/login/", login_not_required(SignIn.as_view()), name="account_login"),
    path("accounts/logout/", allauth.logout, name="account_logout"),
    path("accounts/inactive/", allauth.account_inactive, name="account_inactive"),
    path("accounts/password/", change_password, name="account_change_password"),
    path("accounts/sso/", to_provider, name="single_sign_on"),
    path("accounts/<slug:provider_id>/callback/", from_provider, name="openid_connect_callback"),
    path("accounts/sample/", as_sample_user, name="sample_user"),
    path("setup/<str:secret>/", setup, name="setup"),
]
