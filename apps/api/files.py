"""Files in and out: what the strategy endpoints share, and the export of a whole fleet."""

from typing import IO, Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import path
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import BaseParser
from rest_framework.request import Request

from apps.api.base import Endpoint, Input
from apps.fleets.models import Fleet
from apps.planning.formats.exporting import FORMATS
from apps.planning.formats.parsing import MAX_BYTES
from apps.strategies import services
from apps.strategies.models import Strategy


class RawFile(BaseParser):
    """The body as it came, whatever it claims to be."""

    media_type = "*/*"

    def parse(self, stream: IO[Any], *_: Any, **__: Any) -> dict[str, bytes]:
        return {"file": stream.read(MAX_BYTES + 1)}


class ExportQuery(Input):
    to = serializers.ChoiceField(list(FORMATS))
    accept_loss = serializers.BooleanField(
        default=False, help_text="Leave out what the format cannot hold, instead of refusing."
    )


describe_export = extend_schema(
    parameters=[ExportQuery],
    responses={(200, "application/json"): OpenApiTypes.OBJECT, (200, "*/*"): OpenApiTypes.STR},
    filters=False,
)


def read_query(request: Request, form: type[Input]) -> dict[str, Any]:
    query = form(data=request.query_params, context={"request": request})
    query.is_valid(raise_exception=True)
    return dict(query.validated_data)


def download(request: Request, row: Strategy | Fleet) -> HttpResponse:
    export = services.export(row, **read_query(request, ExportQuery))
    return HttpResponse(
        export.text,
        content_type=f"{export.media_type}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, export.file_name)},
    )


class FleetExport(Endpoint):
    filter_backends = ()

    def get_queryset(self) -> QuerySet[Fleet]:
        return Fleet.objects.visible_to(self.user)

    @describe_export
    def export(self, request: Request, pk: int) -> HttpResponse:
        """A fleet with its members, strategies, profiles and runs, as a file."""
        return download(request, self.get_object())


urlpatterns = [
    path("fleets/<int:pk>/export/", FleetExport.as_view({"get": "export"}), name="fleets-export")
]
