from django.db import transaction
from django.db.models import QuerySet
from django.forms import model_to_dict
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from apps.accounts import mappings, people, tokens
from apps.accounts.filters import MappingFilter, TokenFilter, UserFilter
from apps.accounts.models import Role, RoleMapping, Token, User
from apps.accounts.services import add_user
from apps.api import people_shapes as shapes
from apps.api.base import Collection, Endpoint
from apps.planning.errors import Invalid


class Users(Collection):
    """People and service accounts. Only for an admin of everything."""

    model = User
    serializer_class = shapes.UserSerializer
    filterset_class = UserFilter

    def rows(self) -> QuerySet[User]:
        return people.users_for(self.user)

    @extend_schema(request=shapes.NewUserInput)
    def create(self, request: Request) -> Response:
        """Add a local user or a service account."""
        self.user.require(Role.ADMIN)
        user = add_user(actor=self.user, **self.read(shapes.NewUserInput))
        return self.answer(user, status.HTTP_201_CREATED)

    @extend_schema(request=shapes.UserChangeInput)
    @transaction.atomic
    def partial_update(self, request: Request, pk: str) -> Response:
        """Replace the roles, deactivate or activate. Deactivating revokes the user's tokens."""
        user, fields = self.get_object(), self.read(shapes.UserChangeInput)
        if "roles" in fields:
            people.set_roles(user, fields["roles"], actor=self.user)
        if "is_active" in fields:
            people.set_active(user, fields["is_active"], actor=self.user)
        return self.answer(user, status.HTTP_200_OK)

    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a user. The audit log keeps what they did."""
        people.delete_user(self.get_object(), actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class Me(Endpoint):
    writer = Role.VIEWER
    serializer_class = shapes.UserSerializer

    def show(self, request: Request) -> Response:
        """Who you are, and your roles."""
        return Response(self.get_serializer(self.user).data)

    @extend_schema(request=shapes.TimeZoneInput)
    def change(self, request: Request) -> Response:
        """Set the time zone of your pages."""
        people.set_time_zone(self.user, **self.read(shapes.TimeZoneInput))
        return self.show(request)


class RoleMappings(Collection):
    """Which groups and app roles give which role. Only for an admin of everything."""

    model = RoleMapping
    serializer_class = shapes.MappingSerializer
    filterset_class = MappingFilter

    def rows(self) -> QuerySet[RoleMapping]:
        return mappings.mappings_for(self.user)

    @extend_schema(request=shapes.MappingInput)
    def create(self, request: Request) -> Response:
        """Map a group or app role."""
        self.user.require(Role.ADMIN)
        fields = self.read(shapes.MappingInput)
        mapping = mappings.save_mapping(RoleMapping(), actor=self.user, **fields)
        return self.answer(mapping, status.HTTP_201_CREATED)

    @extend_schema(request=shapes.MappingInput)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change a mapping. People whom it matched are changed at once."""
        mapping = self.get_object()
        changes = self.read(shapes.MappingInput, partial=True)
        fields = model_to_dict(mapping, mappings.FIELDS) | changes
        mappings.save_mapping(mapping, actor=self.user, **fields)
        return self.answer(mapping, status.HTTP_200_OK)

    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a mapping. People lose its role at once."""
        mappings.delete_mapping(self.get_object(), actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class Tokens(Collection):
    """Your tokens, or for an admin of everything, everyone's."""

    model = Token
    serializer_class = shapes.TokenSerializer
    filterset_class = TokenFilter
    ordering_fields = ["id", "expires_at", "last_used_at"]
    writer = Role.VIEWER

    def rows(self) -> QuerySet[Token]:
        return tokens.tokens_for(self.user)

    @extend_schema(request=shapes.NewTokenInput, responses={201: shapes.IssuedTokenSerializer})
    def create(self, request: Request) -> Response:
        """Make a token. One for yourself does not outlast the token that asks for it."""
        fields = self.read(shapes.NewTokenInput)
        owner = self._owner(fields.pop("user", self.user.pk))
        using = request.auth if isinstance(request.auth, Token) else None
        token, secret = tokens.issue(owner, actor=self.user, using=using, **fields)
        body = {**self.get_serializer(token).data, "token": secret}
        return Response(body, status.HTTP_201_CREATED, headers={"Cache-Control": "no-store"})

    def destroy(self, request: Request, pk: str) -> Response:
        """Revoke a token. It stays in the list."""
        tokens.revoke(self.get_object(), actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    def _owner(self, pk: int) -> User:
        if pk == self.user.pk:
            return self.user
        if owner := people.users_for(self.user).filter(pk=pk).first():
            return owner
        raise Invalid({"user": f"There is no user with the ID {pk}."})


router = SimpleRouter()
router.register("users", Users, basename="users")
router.register("role-mappings", RoleMappings, basename="role-mappings")
router.register("tokens", Tokens, basename="tokens")

urlpatterns = [*router.urls, path("me/", Me.as_view({"get": "show", "patch": "change"}), name="me")]
