"""A report as a file, for the pages and the API alike."""

from django.http import HttpResponse, JsonResponse
from django.utils.http import content_disposition_header

from apps.reports.report import Report

KINDS = ("json", "csv")


def download(report: Report, kind: str) -> HttpResponse:
    if kind == "csv":
        # With a byte order mark, or Excel reads it in a legacy encoding.
        content = report.as_csv().encode("utf-8-sig")
        response = HttpResponse(content, "text/csv; charset=utf-8")
    else:
        response = JsonResponse(report.as_json())
    name = f"{report.file_stem}.{kind}"
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response
