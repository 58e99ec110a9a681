from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from apps.reports.search import MAX_RESULTS, search
from apps.web.kit.http import Request


def results(request: Request) -> HttpResponse:
    text = request.GET.get("q", "")[:200]
    matches = search(request.user, text)
    context = {
        "text": text,
        "results": matches,
        "run_sections": [
            ("Runs", matches.runs, ""),
            ("Deleted runs", matches.deleted_runs, "gone=true&"),
        ],
        "max_results": MAX_RESULTS,
    }
    return render(request, "search.html", context)


urlpatterns = [path("search/", results, name="search")]
