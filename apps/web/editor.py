"""The strategy editor, for a new strategy, an existing one, or a run that has not started."""

from collections.abc import Callable
from dataclasses import dataclass, field

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse

from apps.accounts.models import Role
from apps.clusters.selectors import next_step, offered_versions
from apps.fleets.models import Fleet
from apps.fleets.selectors import clusters_of, roster
from apps.operations.models import Operation
from apps.planning import sketch as sketches
from apps.planning.differences import differences
from apps.planning.errors import Invalid, Refused
from apps.planning.estate import Member
from apps.planning.formats.importing import read_strategy
from apps.planning.formats.parsing import MAX_BYTES
from apps.planning.placement import Placement
from apps.planning.progress import CONSISTENT, FULL, Upgrade
from apps.planning.strategy import Stages
from apps.planning.windows import DAYS
from apps.runs import editing
from apps.runs.models import Run
from apps.runs.outlook import Outlook, Wishes
from apps.strategies import services
from apps.strategies.models import Strategy
from apps.web.board import run_or_404
from apps.web.editor_cards import Cards
from apps.web.editor_draft import Draft
from apps.web.fleets import fleet_or_404
from apps.web.kit.dialogs import done, posted
from apps.web.kit.forms import errors_on
from apps.web.kit.http import Request
from apps.web.planner import Panel, WishesForm
from apps.web.strategies import strategy_or_404


@dataclass(frozen=True, slots=True)
class Subject:
    fleet: Fleet
    # None for a new strategy.
    row: Strategy | Run | None
    title: str
    back: str
    # Takes the name, the stages and the etag that was seen. Returns the URL to go on to.
    save: Callable[[str, Stages, str], str]
    refusal: str | None = None
    skipped: set[str] = field(default_factory=set)

    @property
    def saved(self) -> Stages:
        return self.row.stages if self.row else []


class EditorForm(forms.Form):
    """The inputs beside the sketch's own."""

    name = forms.CharField(required=False, widget=forms.TextInput({"autocomplete": "off"}))
    file = forms.FileField(required=False, allow_empty_file=True)
    text = forms.Field(label="Or paste it", required=False, widget=forms.Textarea({"rows": 5}))
    pick = forms.CharField(label="If it holds several strategies, take", required=False)


def new_strategy(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_or_404(request, pk)

    def save(name: str, stages: Stages, etag: str) -> str:
        row = services.create_strategy(fleet, name, stages, actor=request.user, keep_unknown=True)
        return reverse("strategy", args=[row.pk])

    back = reverse("fleet_strategies", args=[pk])
    return _editor(request, Subject(fleet, None, "New strategy", back, save))


def edit_strategy(request: Request, pk: int) -> HttpResponse:
    row, back = strategy_or_404(request, pk), reverse("strategy", args=[pk])

    def save(name: str, stages: Stages, etag: str) -> str:
        services.edit_strategy(row, stages, actor=request.user, etag=etag, keep_unknown=True)
        return back

    refusal = services.why_not_edit(row)
    return _editor(request, Subject(row.fleet, row, f"Edit {row.name}", back, save, refusal))


def edit_run(request: Request, pk: int) -> HttpResponse:
    run, back = run_or_404(request, pk), reverse("run", args=[pk])

    def save(name: str, stages: Stages, etag: str) -> str:
        editing.edit_run(run, stages, actor=request.user, etag=etag, keep_unknown=True)
        return back

    title, refusal = f"Edit the stages of run {run.name}", editing.why_not_edit(run)
    subject = Subject(run.fleet, run, title, back, save, refusal, editing.skipped_in(run))
    return _editor(request, subject)


def _editor(request: Request, subject: Subject) -> HttpResponse:
    request.user.require(Role.OPERATOR, subject.fleet.key)
    members, form = roster(subject.fleet), EditorForm(posted(request), request.FILES or None)
    if not form.is_bound:
        draft = _open(request, subject, form)
    else:
        draft = Draft.of_form(request.POST.dict())
        if subject.row is None:  # It may have come from another editor, to be saved as a copy.
            draft.base = []
        if form.is_valid():
            with errors_on(form):
                if url := _act(request.POST.get("do", "").split(), subject, draft, form, members):
                    response = done(request, url, go_to=url)
                    response["X-Saved"] = "true"  # The page may be left without a warning.
                    return response
    placement = draft.placement(members)
    cards = Cards(
        draft.sketch, placement, find=request.POST.get("find", ""), skipped=subject.skipped
    )
    comparable = subject.saved and draft.sketch and not cards.problems
    wishes = WishesForm(request.POST)
    sound = draft.sketch and not cards.problems and not placement.matched_twice
    context = {
        "wishes": wishes,
        "panel": _forecast(subject, placement, wishes.wishes) if sound else None,
        "subject": subject,
        "form": form,
        "draft": draft,
        "cards": cards,
        "placement": placement,
        "groups": sorted({member.group for member in members} - {""}),
        "days": DAYS,
        "theirs": differences(draft.base, subject.saved),
        "mine": differences(subject.saved, draft.stages) if comparable else [],
    }
    return render(request, f"editor/{'_preview' if request.htmx else 'editor'}.html", context)


def _forecast(subject: Subject, placement: Placement, wishes: Wishes) -> Panel | None:
    """For a run, its own upgrade. For a strategy, the fleet's next version."""
    if isinstance(subject.row, Run):
        upgrade = subject.row.upgrade
    else:
        clusters = clusters_of(subject.fleet)
        if not (version := next_step(offered_versions(clusters), clusters)):
            return None
        upgrade = Upgrade(FULL, version, CONSISTENT)
    return Panel(Outlook(subject.fleet, upgrade, placement, subject.skipped, wishes))


def _open(request: Request, subject: Subject, form: EditorForm) -> Draft:
    """What is saved, or with `?draft=`, what an operation tried to save."""
    if (number := request.GET.get("draft")) is None:
        return Draft(sketches.keyed(subject.saved), subject.saved)
    if not (number.isdecimal() and len(number) < 19):
        raise Http404
    operation: Operation = get_object_or_404(services.saves_in(subject.fleet), pk=number)
    form.initial["name"] = operation.arm_id.name
    base = operation.payload["base"] if subject.row else []
    return Draft(sketches.keyed(operation.payload["stages"]), base)


def _act(
    words: list[str], subject: Subject, draft: Draft, form: EditorForm, members: list[Member]
) -> str | None:
    """Returns where to go once the draft is saved."""
    match words:
        case ["save", *overwritten]:
            return _save(subject, draft, form.cleaned_data["name"], " ".join(overwritten))
        case ["suggest", by]:
            stages = services.suggest_stages(
                subject.fleet, "region" if by == "region" else "environment"
            )
            draft.replace(stages, "Suggested a strategy.")
        case ["import"]:
            _import(draft, form)
        case _:
            draft.change(words, members)
    return None


def _save(subject: Subject, draft: Draft, name: str, overwritten: str) -> str:
    """`overwritten` is the etag of someone else's version, which the person chose to replace."""
    if draft.sketch and sketches.problems_in(draft.sketch):
        raise Refused("Not saved. Correct what is marked below.")
    if not overwritten and differences(draft.base, subject.saved):
        raise Refused("Not saved, because it changed while you were editing. Your draft is kept.")
    return subject.save(name, draft.stages, overwritten or getattr(subject.row, "etag", ""))


def _import(draft: Draft, form: EditorForm) -> None:
    values = form.cleaned_data
    upload, pasted = values["file"], values["text"]
    if bool(upload) == bool(pasted):
        raise Invalid({"text": "Choose a file or paste one, but not both."})
    try:
        found = read_strategy(upload.read(MAX_BYTES + 1) if upload else pasted, values["pick"])
    except Invalid as invalid:
        raise Invalid({"file" if upload else "text": str(invalid)}) from None
    draft.replace(found.stages, "Imported. Check it, then save.")
    form.data = {"name": values["name"] or found.name}


urlpatterns = [
    path("fleets/<int:pk>/strategies/new/", new_strategy, name="new_strategy"),
    path("fleets/strategies/<int:pk>/edit/", edit_strategy, name="edit_strategy"),
    path("runs/<int:pk>/edit/", edit_run, name="edit_run"),
]
