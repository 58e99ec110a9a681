from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path

from apps.accounts.models import Role
from apps.approvals import ballots
from apps.approvals.models import Ballot
from apps.approvals.selectors import ballots_for, requests_for
from apps.freezes.selectors import in_force
from apps.runs import gates, selectors
from apps.runs.models import Gate
from apps.web.approval_cards import Card
from apps.web.kit import live
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.forms import Prose
from apps.web.kit.http import Request


class VoteForm(forms.Form):
    ticket = forms.CharField(label="Change ticket", max_length=200, required=False)
    comment = Prose("Comment")
    digest = forms.CharField(required=False, widget=forms.HiddenInput)


class ReasonForm(forms.Form):
    comment = Prose("Reason", required=True)


def approvals(request: Request) -> HttpResponse:
    user, freezes = request.user, in_force()
    waiting = selectors.open_gates(selectors.gates_for(user))
    cards = [Card.of_gate(gate, user, freezes) for gate in waiting]
    cards += [Card.of_ballot(ballot, user) for ballot in requests_for(user)]
    closed = ballots_for(user).filter(state__in=[Ballot.State.APPROVED, Ballot.State.REJECTED])
    outside = selectors.gates_for(user).filter(approved_outside=True)
    context = {
        "cards": cards,
        "decided": closed.order_by("-closed_at")[:15],
        "outside": outside.order_by("-closed_at")[:5],
    }
    return live.page(request, "approvals/list.html", context)


def approve(request: Request, card: Card, vote: Callable[..., object]) -> HttpResponse:
    standing = card.standing
    initial = {"ticket": standing.ticket, "digest": standing.ballot.digest} if standing else {}
    form = VoteForm(posted(request), initial=initial)
    if standing and not standing.ballot.governing:
        del form.fields["ticket"]
    return dialog(
        request,
        title=f"Approve “{card.title}”?",
        button="Approve",
        body="approvals/_card_body.html",
        context={"card": card, "prefix": "dialog-"},
        form=form,
        act=lambda values: vote(actor=request.user, **values),
        back=card.url,
        refusal=card.why_not_vote,
    )


def reject(request: Request, card: Card, refuse: Callable[..., object]) -> HttpResponse:
    text = "It will not go ahead."
    if card.gate:
        text = (
            f"Azure has no rejection, so this stops {card.gate.run.name}. "
            "It cannot be restarted from here until someone reopens the gate."
        )
    button = "Reject and stop the run" if card.gate else "Reject"
    return _with_reason(request, card, f"Reject “{card.title}”?", button, text, refuse)


def override(request: Request, card: Card, force: Callable[..., object]) -> HttpResponse:
    request.user.require(Role.ADMIN, card.key)
    text = "This goes ahead without its votes and checks. It is recorded and announced."
    return _with_reason(request, card, f"Override “{card.title}”?", "Override", text, force)


def reopen(request: Request, card: Card, withdraw: Callable[..., object]) -> HttpResponse:
    text = "The run can then be restarted, and will wait at this gate again."
    return _with_reason(request, card, f"Reopen “{card.title}”?", "Reopen gate", text, withdraw)


def on_gate(request: Request, pk: int, show: Any, service: Any) -> HttpResponse:
    gate: Gate = get_object_or_404(selectors.gates_for(request.user), pk=pk)
    request.user.require(Role.APPROVER, gate.key)
    response: HttpResponse = show(request, Card.of_gate(gate, request.user), partial(service, gate))
    return response


def on_request(request: Request, pk: int, show: Any, service: Any) -> HttpResponse:
    ballot = get_object_or_404(ballots_for(request.user), pk=pk)
    request.user.require(Role.APPROVER, ballot.key)
    response: HttpResponse = show(
        request, Card.of_ballot(ballot, request.user), partial(service, ballot)
    )
    return response


def _with_reason(
    request: Request, card: Card, title: str, button: str, text: str, act: Callable[..., object]
) -> HttpResponse:
    return dialog(
        request,
        title=title,
        button=button,
        text=text,
        form=ReasonForm(posted(request)),
        act=lambda values: act(actor=request.user, **values),
        back=card.url,
        danger=True,
    )


ON_GATES = {
    approve: gates.approve,
    reject: gates.reject,
    override: gates.override,
    reopen: gates.reopen,
}
ON_REQUESTS = {approve: ballots.vote, reject: ballots.reject, override: ballots.override}

urlpatterns = [
    path("approvals/", approvals, name="approvals"),
    *(
        path(
            f"approvals/{prefix}<int:pk>/{show.__name__}/",
            view,
            {"show": show, "service": service},
            f"{show.__name__}_{noun}",
        )
        for prefix, noun, view, actions in (
            ("", "gate", on_gate, ON_GATES),
            ("requests/", "request", on_request, ON_REQUESTS),
        )
        for show, service in actions.items()
    ),
]
