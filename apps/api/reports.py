from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint
from apps.campaigns.selectors import campaigns_for
from apps.reports.campaigns import campaign_report
from apps.reports.downloads import KINDS, download
from apps.reports.report import Report
from apps.reports.runs import run_report
from apps.runs.selectors import runs_for


class ReportQuery(serializers.Serializer[Any]):
    download = serializers.ChoiceField(KINDS, required=False, help_text="Answer with a file.")


class ReportSerializer(serializers.Serializer[Any]):
    title = serializers.CharField()
    made_at = serializers.DateTimeField()
    summary = serializers.DictField()
    sections = serializers.DictField(
        child=serializers.ListField(child=serializers.DictField()), help_text="Rows, by section."
    )
    notes = serializers.DictField(
        child=serializers.CharField(), help_text="By section: how to read it, or why it is empty."
    )
    runs = serializers.ListField(
        child=serializers.DictField(), help_text="For a campaign, the report of each of its runs."
    )


documented = extend_schema(
    parameters=[ReportQuery],
    responses={(200, "application/json"): ReportSerializer, (200, "text/csv"): OpenApiTypes.STR},
)


class Reports(Endpoint):
    @documented
    def run(self, request: Request, pk: int) -> HttpResponse:
        """The evidence of a run. It stays whole after the run or its people are deleted."""
        return self._send(run_report(get_object_or_404(runs_for(self.user), pk=pk), self.user))

    @documented
    def campaign(self, request: Request, pk: int) -> HttpResponse:
        """The evidence of a campaign, with that of each of its runs."""
        campaign = get_object_or_404(campaigns_for(self.user), pk=pk)
        return self._send(campaign_report(campaign, self.user))

    def _send(self, report: Report) -> HttpResponse:
        query = ReportQuery(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        kind = query.validated_data.get("download")
        return download(report, kind) if kind else Response(report.as_json())


urlpatterns = [
    path("runs/<int:pk>/report/", Reports.as_view({"get": "run"}), name="run-report"),
    path(
        "campaigns/<int:pk>/report/", Reports.as_view({"get": "campaign"}), name="campaign-report"
    ),
]
