"""The run board, a member's panel, and the timeline."""

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils import timezone

from apps.accounts.models import Role
from apps.clusters.models import Cluster
from apps.incidents.selectors import get_resuming_freeze
from apps.planning.progress import FINISHED, MOVING
from apps.planning.reasons import azure_message
from apps.runs import rules, selectors, services
from apps.runs.hindsight import hindsight
from apps.runs.models import Run
from apps.runs.outlook import Outlook
from apps.web.board_view import Board
from apps.web.kit import live
from apps.web.kit.http import Request
from apps.web.planner import Panel, WishesForm, findings_grid


def run_or_404(request: Request, pk: int) -> Run:
    return get_object_or_404(selectors.runs_for(request.user), pk=pk)


def board(request: Request, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.visible_to(request.user).defer("document"), pk=pk)
    services.watch(run)
    roles = [request.user.can(role, run.key) for role in Role]
    now = timezone.localtime()
    version = live.briefly(f"run {run.pk} {run.digest}", lambda: _get_board_version(run))
    return live.shared_page(
        request,
        "board/board.html",
        lambda: {"run": run, "board": Board(run), "live_key": run.key},
        memo=f"board {run.pk} {version} {roles} {now.tzinfo} {now.timestamp() // 15}",
    )


def _get_board_version(run: Run) -> str:
    return f"{selectors.version_of(run)} {get_resuming_freeze(run)}"


def member(request: Request, pk: int, name: str) -> HttpResponse:
    run = run_or_404(request, pk)
    for stage, group, each in run.progress.walk():
        if each.name == name:
            cluster = Cluster.objects.filter(key=each.cluster_key).first()
            context = {
                "run": run,
                "stage": stage,
                "group": group,
                "member": each,
                "reason": run.reasons[name],
                "message": azure_message(each),
                "cluster": cluster,
                "verdict": run.reviewed.verdicts.get(name),
                "expected_start": run.reviewed.start_of(each) if run.state in MOVING else None,
                "grid": findings_grid(
                    [f for f in run.reviewed.readiness if f.member == name], run.waived
                ),
                "window": cluster and cluster.facts and cluster.facts.window_for(run.upgrade_type),
                "skippable": not rules.why_not_skip(run)
                and rules.skippable(rules.MEMBER, each.status),
            }
            template = "board/_member.html" if request.htmx else "board/member.html"
            return render(request, template, context)
    raise Http404


def outlook(request: Request, pk: int) -> HttpResponse:
    run, wishes = run_or_404(request, pk), WishesForm(request.GET)
    ahead = run.in_azure and run.state not in FINISHED
    context = {
        "run": run,
        "board": Board(run),
        "wishes": wishes,
        "panel": Panel(Outlook.of_run(run, wishes.wishes)) if ahead else None,
        "launch": hindsight(run),
        "waivers": run.waivers.all(),
        "live_key": run.key,
    }
    return live.page(request, "board/outlook.html", context)


def timeline(request: Request, pk: int) -> HttpResponse:
    run = run_or_404(request, pk)
    transitions = selectors.search_timeline(run, request.GET.get("q", ""))
    page = Paginator(transitions, 100).get_page(request.GET.get("page"))
    context = {"run": run, "board": Board(run), "page": page, "live_key": run.key}
    return live.page(request, "board/timeline.html", context)


urlpatterns = [
    path("runs/<int:pk>/", board, name="run"),
    path("runs/<int:pk>/members/<str:name>/", member, name="run_member"),
    path("runs/<int:pk>/outlook/", outlook, name="run_outlook"),
    path("runs/<int:pk>/timeline/", timeline, name="run_timeline"),
]
