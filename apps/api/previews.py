from typing import Any

from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Role
from apps.api.base import Endpoint
from apps.api.planner_shapes import (
    FitSerializer,
    FutureDeadline,
    OutlookSerializer,
    WishesInput,
    take_wishes,
)
from apps.api.runs import DraftInput
from apps.planning.forecast import fit
from apps.runs.drafts import Draft, draft_run
from apps.runs.outlook import Outlook


class PreviewInput(DraftInput, WishesInput):
    # So that the body of a launch can be previewed as it is.
    name = serializers.CharField(required=False, help_text="Ignored.")
    start = serializers.BooleanField(required=False, help_text="Ignored.")


class FitInput(PreviewInput):
    deadline = FutureDeadline()


class Previews(Endpoint):
    writer = Role.VIEWER
    writers = {"evaluate": Role.OPERATOR}

    @extend_schema(request=PreviewInput, responses={200: OutlookSerializer})
    def create(self, request: Request) -> Response:
        """What would fail, and when it would finish. Changes nothing."""
        _, outlook = self._ask(PreviewInput)
        outlook.gather_for(self.user)
        return Response(OutlookSerializer(outlook).data)

    @extend_schema(request=FitInput, responses=FitSerializer)
    @action(["post"], detail=False)
    def fit(self, request: Request) -> Response:
        """The gentlest change to concurrency that meets the deadline at P90. Changes nothing."""
        draft, outlook = self._ask(FitInput)
        assert outlook.wishes.deadline
        return Response(
            FitSerializer(fit(outlook.rollout, draft.stages, outlook.wishes.deadline)).data
        )

    @extend_schema(
        request=PreviewInput,
        responses={202: inline_serializer("Evaluation", {"batch": serializers.UUIDField()})},
    )
    @action(["post"], detail=False)
    def evaluate(self, request: Request) -> Response:
        """Ask AKS Upgrade Insights to look for disruption budgets and removed APIs."""
        batch = self._ask(PreviewInput)[1].evaluate(actor=self.user)
        return Response({"batch": batch}, status=status.HTTP_202_ACCEPTED)

    def _ask(self, form: type[PreviewInput]) -> tuple[Draft, Outlook]:
        fields: dict[str, Any] = self.read(form)
        wishes = take_wishes(fields)
        draft = draft_run(
            **{key: each for key, each in fields.items() if key not in {"name", "start"}}
        )
        return draft, Outlook.of_draft(draft, wishes)
