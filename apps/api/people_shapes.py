from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from rest_framework import serializers

from apps.accounts import tokens
from apps.accounts.authentication import BearerToken
from apps.accounts.models import Grant, Kind, Role, RoleMapping, Token, User
from apps.api.base import Input


class BearerScheme(KnoxTokenScheme):
    """Defining this tells the schema how to authenticate."""

    target_class = BearerToken  # type: ignore[assignment]
    name = "token"


class GrantSerializer(serializers.ModelSerializer[Grant]):
    class Meta:
        model = Grant
        fields = ["role", "scope"]


class UserSerializer(serializers.ModelSerializer[User]):
    name = serializers.CharField(source="username")
    kind = serializers.ChoiceField(Kind.choices)
    roles = GrantSerializer(source="grants", many=True)

    class Meta:
        model = User
        fields = ["id", "name", "kind", "is_active", "roles", "time_zone", "last_login"]


class MappingSerializer(serializers.ModelSerializer[RoleMapping]):
    class Meta:
        model = RoleMapping
        fields = ["id", "claim", "value", "role", "scope"]


class TokenSerializer(serializers.ModelSerializer[Token]):
    state = serializers.ChoiceField(Token.State.choices)

    class Meta:
        model = Token
        fields = [
            *("id", "name", "user", "state"),
            *("created_at", "expires_at", "last_used_at", "revoked_at"),
        ]


class IssuedTokenSerializer(TokenSerializer):
    token = serializers.CharField(help_text="The secret. It is never shown again.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]


class GrantInput(Input):
    role = serializers.ChoiceField(Role.choices)
    scope = serializers.CharField(
        allow_blank=True,
        default="",
        help_text="A subscription ID or a fleet's resource ID. Empty means everything.",
    )


class NewUserInput(GrantInput):
    name = serializers.CharField()
    password = serializers.CharField(required=False, trim_whitespace=False)
    is_service = serializers.BooleanField(default=False)


class UserChangeInput(Input):
    is_active = serializers.BooleanField(required=False)
    roles = serializers.ListField(
        child=GrantInput(), required=False, max_length=1000, help_text="Replaces all roles."
    )


class TimeZoneInput(Input):
    time_zone = serializers.CharField(allow_blank=True, help_text="Empty means the browser's.")


class MappingInput(GrantInput):
    claim = serializers.ChoiceField(RoleMapping.Claim.choices)
    value = serializers.CharField(max_length=256)


class NewTokenInput(Input):
    name = serializers.CharField()
    days = serializers.IntegerField(default=tokens.DEFAULT_DAYS, help_text="Until it expires.")
    user = serializers.IntegerField(
        required=False, min_value=1, help_text="A service account's ID. Default: yourself."
    )
