from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from apps.accounts.models import Role
from apps.api.base import Comment, Input, ResourceCollection, Visible
from apps.api.planner_shapes import FutureDeadline, OutlookSerializer, WishesInput, take_wishes
from apps.api.run_shapes import RunDetailSerializer, RunSerializer, TransitionSerializer
from apps.filters import alias_version_order
from apps.fleets.models import Fleet
from apps.incidents.restoring import keep_run_stopped
from apps.planning.errors import Refused
from apps.runs import drafts, rules, selectors, services
from apps.runs.dismissals import dismiss_run
from apps.runs.editing import edit_run
from apps.runs.filters import RunFilter
from apps.runs.models import Run
from apps.runs.outlook import Outlook
from apps.runs.recheck import recheck_run
from apps.strategies.models import Strategy

ACCEPTED = {202: RunDetailSerializer}


class DraftInput(Input):
    fleet = Visible(Fleet)
    upgrade_type = serializers.ChoiceField(drafts.UPGRADE_TYPES)
    kubernetes_version = serializers.CharField(required=False, allow_null=True, allow_blank=True)
    node_image_selection = serializers.ChoiceField(
        drafts.IMAGE_SELECTIONS, required=False, allow_null=True, help_text="Default: Consistent."
    )
    strategy = Visible(Strategy, required=False, allow_null=True)
    stages = serializers.JSONField(
        required=False, allow_null=True, help_text="The list from `az fleet`'s JSON, or the file."
    )
    exclude = serializers.ListField(child=serializers.CharField(), required=False)


class StartInput(Input):
    waiver = serializers.CharField(
        max_length=2000, allow_blank=True, default="", help_text="Why to start despite blockers."
    )
    waive = serializers.ListField(
        child=serializers.CharField(),
        default=None,
        allow_null=True,
        max_length=10_000,
        help_text="The IDs of the blockers to waive. Default: every current blocker.",
    )
    exclude_blocked = serializers.BooleanField(default=False)


class RecheckInput(Input):
    evaluate_all = serializers.BooleanField(
        default=False, help_text="Have Upgrade Insights evaluate members without a known issue too."
    )


class CatchUpInput(StartInput):
    start = serializers.BooleanField(default=False)


class EditInput(Input):
    stages = serializers.JSONField()
    etag = serializers.CharField(required=False, help_text="Refuse if the run is another version.")


class NewRunInput(DraftInput, StartInput):
    name = serializers.CharField()
    start = serializers.BooleanField(default=False)
    deadline = FutureDeadline(required=False, allow_null=True)


class TargetInput(Input):
    type = serializers.ChoiceField(rules.TARGET_TYPES)
    name = serializers.CharField()


class SkipInput(Comment):
    targets = serializers.ListField(child=TargetInput(), min_length=1, max_length=2000)


class DismissInput(Input):
    comment = serializers.CharField(max_length=2000, help_text="Why it needs no more attention.")


class Runs(ResourceCollection):
    model = Run
    filterset_class = RunFilter
    ordering_fields = ["id", "name", "created_at", "started_at", "ended_at", "version_order"]
    writers = {"preview": Role.VIEWER}

    def rows(self) -> QuerySet[Run]:
        rows = alias_version_order(selectors.runs_for(self.user))
        return rows.defer("document") if self.action == "list" else rows

    def get_serializer_class(self) -> type[BaseSerializer[Any]]:
        return RunSerializer if self.action == "list" else RunDetailSerializer

    @extend_schema(request=NewRunInput, responses=ACCEPTED)
    def create(self, request: Request) -> Response:
        """Create a run, and with `start`, start it."""
        fields = self.read(NewRunInput)
        how = {
            key: fields.pop(key) for key in ("name", "start", "waiver", "waive", "exclude_blocked")
        }
        how["wishes"] = take_wishes(fields)
        return self.answer(services.create_run(drafts.draft_run(**fields), actor=self.user, **how))

    @extend_schema(request=EditInput, responses=ACCEPTED)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change the stages of a run that has not started."""
        return self.answer(edit_run(self.get_object(), actor=self.user, **self.read(EditInput)))

    @extend_schema(responses=ACCEPTED)
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a run that is not moving. Its history stays here."""
        return self.answer(services.delete_run(self.get_object(), actor=self.user))

    @extend_schema(request=StartInput, responses=ACCEPTED)
    @action(["post"], detail=True)
    def start(self, request: Request, pk: str) -> Response:
        """Start a run, or restart one that stopped or failed."""
        how = self.read(StartInput)
        return self.answer(services.start_run(self.get_object(), actor=self.user, **how))

    @extend_schema(request=CatchUpInput, responses=ACCEPTED)
    @action(["post"], detail=True, url_path="catch-up")
    def catch_up(self, request: Request, pk: str) -> Response:
        """Create a run for the members that this one left behind or excluded."""
        how = self.read(CatchUpInput)
        return self.answer(services.catch_up(self.get_object(), actor=self.user, **how))

    @extend_schema(request=WishesInput, responses=OutlookSerializer)
    @action(["post"], detail=True)
    def preview(self, request: Request, pk: str) -> Response:
        """Readiness and forecast of what is left of the run. Changes nothing."""
        run = self.get_object()
        if not run.in_azure:
            raise Refused(rules.GONE)
        outlook = Outlook.of_run(run, take_wishes(self.read(WishesInput)))
        outlook.gather_for(self.user)
        return Response(OutlookSerializer(outlook).data)

    @extend_schema(request=RecheckInput, responses={202: OutlookSerializer})
    @action(["post"], detail=True)
    def recheck(self, request: Request, pk: str) -> Response:
        """Check readiness again on new data. Poll `preview/` until `reads_outstanding` is 0."""
        outlook = recheck_run(self.get_object(), actor=self.user, **self.read(RecheckInput))
        return Response(OutlookSerializer(outlook).data, status=202)

    @extend_schema(request=Comment, responses=ACCEPTED)
    @action(["post"], detail=True)
    def stop(self, request: Request, pk: str) -> Response:
        """Stop a run. Clusters that are upgrading finish first."""
        reason = self.read(Comment)["comment"]
        return self.answer(services.stop_run(self.get_object(), actor=self.user, reason=reason))

    @extend_schema(request=DismissInput, responses=RunDetailSerializer)
    @action(["post"], detail=True, url_path="dismiss")
    def dismiss(self, request: Request, pk: str) -> Response:
        """Remove an unverified or incomplete run from the overview. Its outcome stays."""
        run, reason = self.get_object(), self.read(DismissInput)["comment"]
        return self.answer(dismiss_run(run, actor=self.user, reason=reason), status.HTTP_200_OK)

    @extend_schema(request=Comment, responses=RunDetailSerializer)
    @action(["post"], detail=True, url_path="keep-stopped")
    def keep_stopped(self, request: Request, pk: str) -> Response:
        """Keep a run that a freeze stopped from resuming when the freeze ends."""
        run = keep_run_stopped(self.get_object(), actor=self.user, **self.read(Comment))
        return self.answer(run, status.HTTP_200_OK)

    @extend_schema(request=SkipInput, responses=ACCEPTED)
    @action(["post"], detail=True)
    def skip(self, request: Request, pk: str) -> Response:
        """Skip members, groups, stages or waits. This cannot be undone."""
        fields = self.read(SkipInput)
        targets = [rules.Target(**target) for target in fields["targets"]]
        run = services.skip(self.get_object(), targets, actor=self.user, reason=fields["comment"])
        return self.answer(run)

    @extend_schema(
        parameters=[OpenApiParameter("q")], responses=TransitionSerializer(many=True), filters=False
    )
    @action(["get"], detail=True, filter_backends=[])
    def timeline(self, request: Request, pk: str) -> Response:
        """Every transition that has each word of `q`, newest first."""
        text = request.query_params.get("q", "")
        page = self.paginate_queryset(selectors.search_timeline(self.get_object(), text))
        return self.get_paginated_response(TransitionSerializer(page, many=True).data)
