"""What the API's feature modules share."""

from functools import cached_property
from heapq import nsmallest
from itertools import islice
from typing import Any, cast

from django.db.models import Model, QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Role, User, missing
from apps.api.body_limits import iter_body_errors
from apps.api.errors import MAX_ERRORS
from apps.api.query_parameters import validate_query
from apps.mirror.models import Resource
from apps.planning.errors import Invalid

RESOURCE = ["id", "name", "resource_id", "gone_at"]
MAX_NESTED_UNKNOWN_FIELDS = 5


class Input(serializers.Serializer[Any]):
    """A misspelt field is an error: silently dropping `exclude` would upgrade those clusters."""

    def to_internal_value(self, data: Any) -> Any:
        if self.parent is None:
            body_errors = islice(iter_body_errors(self, data), MAX_ERRORS + 1)
            if errors := {path: [message] for path, message in body_errors}:
                raise serializers.ValidationError(errors)
        if isinstance(data, dict) and (unknown := data.keys() - self.fields.keys()):
            message = f"Unknown field. The fields are: {', '.join(self.fields)}."
            # A list repeats a nested serializer, so each item reports only a few names.
            max_names = MAX_ERRORS + 1 if self.parent is None else MAX_NESTED_UNKNOWN_FIELDS
            raise serializers.ValidationError(
                {name: [message] for name in nsmallest(max_names, unknown)}
            )
        return super().to_internal_value(data)


class Comment(Input):
    comment = serializers.CharField(max_length=2000, allow_blank=True, default="")


class Visible(serializers.PrimaryKeyRelatedField[Any]):
    """The ID of a resource that the caller may see."""

    def __init__(self, model: type[Resource], **options: Any) -> None:
        self.model = model
        self._id_field = serializers.IntegerField(min_value=1, max_value=2**63 - 1)
        super().__init__(queryset=model.objects.all(), pk_field=self._id_field, **options)
        self._resources: dict[int, Resource] = {}
        self._lookup_count = 0

    def to_internal_value(self, data: Any) -> Any:
        """In a list, a repeated or unknown ID costs no query of its own."""
        pk = self._id_field.to_internal_value(data)
        if pk not in self._resources:
            self._lookup_count += 1
            if self._lookup_count > 1 and pk not in self._visible_ids:
                self.fail("does_not_exist", pk_value=pk)
            self._resources[pk] = super().to_internal_value(data)
        return self._resources[pk]

    @cached_property
    def _visible_ids(self) -> set[int]:
        return set(self.get_queryset().values_list("pk", flat=True))

    def get_queryset(self) -> Any:
        return self.model.objects.present().visible_to(self.context["request"].user)


class Endpoint(viewsets.GenericViewSet[Any]):
    lookup_value_regex = r"\d{1,18}"
    ordering_fields = ["id"]
    # The role that its writes need, and the actions that need another.
    writer = Role.OPERATOR
    writers: dict[str, Role] = {}

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        validate_query(request, self.action_map)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """DRF answers 404 to an unknown `format`. Leave it to `validate_query`."""
        return super().perform_content_negotiation(request, force or "format" in request.GET)

    def handle_exception(self, exc: Exception) -> Response:
        """Services check roles after the body is read. A better body would not help this caller."""
        if isinstance(exc, ParseError | ValidationError | Invalid):
            role = self.writers.get(self.action, self.writer)
            if self.request.method not in SAFE_METHODS and not self.user.scopes(role):
                exc = missing(role)
        return super().handle_exception(exc)

    def read(self, form: type[Input], *, partial: bool = False) -> dict[str, Any]:
        serializer = form(
            data=self.request.data, context={"request": self.request}, partial=partial
        )
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def answer(self, row: Model, code: int = status.HTTP_202_ACCEPTED) -> Response:
        return Response(self.get_serializer(self.get_queryset().get(pk=row.pk)).data, status=code)


class Collection(mixins.ListModelMixin, mixins.RetrieveModelMixin, Endpoint):
    model: type[Model]

    def rows(self) -> QuerySet[Any]:
        raise NotImplementedError

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            return self.model._default_manager.none()
        return self.rows()


class ResourceCollection(Collection):
    """A resource that is gone from Azure leaves the list, but still answers under its ID."""

    ordering_fields = ["id", "name"]

    @extend_schema(
        parameters=[OpenApiParameter("gone", bool, description="List those gone from Azure")]
    )
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return super().list(request, *args, **kwargs)

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.action == "list":
            gone = self.request.query_params.get("gone") == "true"
            queryset = queryset.filter(gone_at__isnull=not gone)
        return super().filter_queryset(queryset)
