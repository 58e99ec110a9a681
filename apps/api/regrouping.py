"""Assigning groups from a CSV, which is sent as the body or as the `file` of a form."""

from typing import Any

from django.core.files.uploadedfile import UploadedFile
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint, Input
from apps.api.files import RawFile
from apps.api.members import MemberBatchSerializer, batch_answer
from apps.fleets import regrouping
from apps.planning.documents import dig
from apps.planning.errors import Invalid
from apps.planning.formats.parsing import MAX_BYTES


class MoveSerializer(serializers.Serializer[Any]):
    line = serializers.IntegerField()
    member = serializers.IntegerField(source="member.pk")
    name = serializers.CharField(source="member.name")
    before = serializers.CharField(source="member.group")
    after = serializers.CharField(source="group")
    labels_before = serializers.DictField(source="member.own_labels", child=serializers.CharField())
    labels_after = serializers.DictField(source="labels", child=serializers.CharField())


class UnknownRowSerializer(serializers.Serializer[Any]):
    line = serializers.IntegerField()
    name = serializers.CharField()
    problem = serializers.CharField()


class RegroupingSerializer(serializers.Serializer[Any]):
    changes = MoveSerializer(many=True)
    unchanged = serializers.IntegerField()
    unknown = UnknownRowSerializer(many=True)
    ignored_columns = serializers.ListField(child=serializers.CharField())
    digest = serializers.CharField()


class ApplyOptions(Input):
    confirmed = serializers.CharField(default="", help_text="The preview's `digest`.")
    skip_unknown = serializers.BooleanField(default=False)


CSV = {"text/csv": OpenApiTypes.BINARY}
PARSERS = [parsers.MultiPartParser, RawFile]


class GroupsFromCsv(Endpoint):
    @extend_schema(request=CSV, responses=RegroupingSerializer)
    @action(["post"], detail=True, url_path="groups/preview", parser_classes=PARSERS)
    def preview_groups(self, request: Request, pk: str) -> Response:
        """What a CSV of members, groups and labels would change. Changes nothing."""
        return Response(RegroupingSerializer(self._preview()).data)

    @extend_schema(request=CSV, parameters=[ApplyOptions], responses={202: MemberBatchSerializer})
    @action(["post"], detail=True, parser_classes=PARSERS)
    def groups(self, request: Request, pk: str) -> Response:
        """Assign groups, and labels if it has that column, from a CSV."""
        options = ApplyOptions(data=request.query_params.dict())
        options.is_valid(raise_exception=True)
        batch = regrouping.apply(self._preview(), actor=self.user, **options.validated_data)
        return batch_answer(batch)

    def _preview(self) -> regrouping.Regrouping:
        fleet, file = self.get_object(), dig(self.request.data, "file")
        if not isinstance(file, bytes | UploadedFile):
            raise Invalid({"file": "Send the CSV as the body, or as the file of a form."})
        return regrouping.preview(
            fleet, file if isinstance(file, bytes) else file.read(MAX_BYTES + 1)
        )
