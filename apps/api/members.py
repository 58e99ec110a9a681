from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Role
from apps.api.base import RESOURCE, Input, ResourceCollection, Visible
from apps.clusters.filters import ClusterFilter
from apps.fleets import membership, rules, selectors
from apps.fleets.filters import MemberFilter
from apps.fleets.models import Fleet, Member
from apps.operations.models import Operation
from apps.planning import wording
from apps.planning.errors import Invalid


def _labels(**options: Any) -> serializers.DictField:
    return serializers.DictField(child=serializers.CharField(allow_blank=True), **options)


def _id() -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=2**63 - 1)


def _ids() -> serializers.ListField:
    return serializers.ListField(child=_id(), required=False, max_length=rules.MAX_MEMBERS)


class Group(serializers.CharField):
    """Null and the empty string both mean no group."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_blank=True, allow_null=True, **options)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        return super().run_validation("" if data is None else data)


class PlacementInput(Input):
    fleet = Visible(Fleet)
    group = Group(default="")
    labels = _labels(default=dict)


class JoinInput(PlacementInput):
    cluster = _id()
    name = serializers.CharField(required=False, help_text="Default: made from the cluster's.")


class EditMemberInput(Input):
    group = Group(required=False)
    labels = _labels(required=False, help_text="Replaces all but Azure's own.")
    etag = serializers.CharField(required=False, help_text="The version that you saw.")


class FilterInput(Input):
    filter = serializers.DictField(
        child=serializers.CharField(),
        required=False,
        help_text="Instead of IDs: the list's filters. `{}` matches everything.",
    )


class JoinManyInput(PlacementInput, FilterInput):
    clusters = _ids()


class ManyInput(FilterInput):
    fleet = Visible(Fleet)
    members = _ids()


class EditManyInput(ManyInput):
    group = Group(required=False)
    set_labels = _labels(default=dict)
    remove_labels = serializers.ListField(child=serializers.CharField(), default=list)


class MemberSerializer(serializers.ModelSerializer[Member]):
    class Meta:
        model = Member
        fields = [
            *(*RESOURCE, "fleet", "cluster", "group", "labels", "state", "last_error"),
            *("etag", "modified_by", "modified_at"),
        ]


class MemberBatchSerializer(serializers.Serializer[Any]):
    batch = serializers.UUIDField(help_text="Follow it at `operations/?batch=`.")
    count = serializers.IntegerField()


def batch_answer(batch: UUID) -> Response:
    count = Operation.objects.filter(batch=batch).count()
    return Response({"batch": batch, "count": count}, status=status.HTTP_202_ACCEPTED)


ACCEPTED, BATCH = {202: MemberSerializer}, {202: MemberBatchSerializer}


class Members(ResourceCollection):
    model = Member
    serializer_class = MemberSerializer
    filterset_class = MemberFilter
    ordering_fields = ["id", "name", "group"]

    def rows(self) -> QuerySet[Member]:
        return selectors.members_for(self.user)

    @extend_schema(request=JoinInput, responses=ACCEPTED)
    def create(self, request: Request) -> Response:
        """Join a cluster to a fleet."""
        fields = self.read(JoinInput)
        [cluster] = _by_id(self._clusters(), [fields.pop("cluster")], "cluster")
        return self.answer(membership.join(cluster=cluster, actor=self.user, **fields))

    @extend_schema(request=EditMemberInput, responses=ACCEPTED)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Set a member's group, its labels, or both."""
        member = self.get_object()
        return self.answer(membership.edit(member, actor=self.user, **self.read(EditMemberInput)))

    @extend_schema(responses=ACCEPTED)
    def destroy(self, request: Request, pk: str) -> Response:
        """Take a cluster out of its fleet. It keeps running."""
        return self.answer(membership.leave(self.get_object(), actor=self.user))

    @extend_schema(request=JoinManyInput, responses=BATCH)
    @action(["post"], detail=False, url_path="bulk-join")
    def join_many(self, request: Request) -> Response:
        """Join these clusters, or all in no fleet that match a filter of `clusters/`."""
        fields, rows = self.read(JoinManyInput), self._clusters()
        self.user.require(Role.OPERATOR, fields["fleet"].key)
        if "filter" in fields:
            rows = selectors.in_no_fleet(selectors.operable_clusters(self.user))
        clusters = _take_selection(fields, "clusters", ClusterFilter, rows)
        return batch_answer(membership.join_many(clusters=clusters, actor=self.user, **fields))

    @extend_schema(request=EditManyInput, responses=BATCH)
    @action(["post"], detail=False, url_path="bulk-edit")
    def edit_many(self, request: Request) -> Response:
        """Set the group, and set or remove labels, on many members of a fleet."""
        fields = self._read_many(EditManyInput)
        return batch_answer(membership.edit_many(actor=self.user, **fields))

    @extend_schema(request=ManyInput, responses=BATCH)
    @action(["post"], detail=False, url_path="bulk-leave")
    def leave_many(self, request: Request) -> Response:
        """Take many clusters out of a fleet."""
        return batch_answer(membership.leave_many(actor=self.user, **self._read_many(ManyInput)))

    def _clusters(self) -> QuerySet[Any]:
        return selectors.visible_clusters(self.user).filter(gone_at=None).defer("document")

    def _read_many(self, form: type[ManyInput]) -> dict[str, Any]:
        fields = self.read(form)
        rows = self.rows().filter(fleet=fields["fleet"], gone_at=None)
        members = _take_selection(fields, "members", MemberFilter, rows)
        return {**fields, "members": members}


def _take_selection(
    fields: dict[str, Any], noun: str, filter_type: Any, rows: QuerySet[Any]
) -> list[Any]:
    ids, wanted = fields.pop(noun, None), fields.pop("filter", None)
    if (ids is None) == (wanted is None):
        raise Invalid({noun: f"Give either {noun} or filter."})
    if ids is not None:
        return _by_id(rows, ids, noun)
    filters = filter_type(wanted, rows)
    # A list ignores a filter that it cannot read. Here that would select everything.
    if unknown := wording.some(wanted.keys() - filters.filters.keys()):
        raise Invalid({"filter": f"Unknown: {unknown}. Use {', '.join(filters.filters)}."})
    filters.is_valid()
    if unread := [name for name in wanted if filters.form.cleaned_data.get(name) is None]:
        raise Invalid({"filter": f"The value of {wording.some(unread)} is not valid."})
    return list(filters.qs)


def _by_id(rows: QuerySet[Any], ids: list[int], noun: str) -> list[Any]:
    found = list(rows.filter(pk__in=ids))
    if missing := set(ids) - {row.pk for row in found}:
        raise Invalid({noun: f"Not found: {wording.some(map(str, missing))}."})
    return found
